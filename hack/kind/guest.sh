#!/usr/bin/env bash
# Usage: guest.sh FOLDER REPORTS COMMAND
# Runs a shell command in a copy of FOLDER, in an emulated machine with its own kernel and Docker engine, and copies
# its reports/ to REPORTS. The guest is an ordinary process. It reaches nothing outside itself, keeps nothing, and ends with this script.
set -euo pipefail
# shellcheck source=hack/kind/debian.sh
source "$(dirname "$0")/debian.sh"
folder=$(realpath "$1") reports=$(realpath "$2") command=$3

make_disk() {
	say "making the guest's disk: about 3 minutes, once"
	debian_root root linux-image-cloud-amd64,systemd-sysv,udev,docker.io,openssh-server,iproute2,procps
	ssh-keygen -q -t ed25519 -N '' -C guest -f key
	as_root bash -eu <<-'ROOT'
		install -D -m 600 key.pub root/root/.ssh/authorized_keys
		echo guest >root/etc/hostname
		printf '%s\n' '[Match]' Type=ether Driver=virtio_net '[Network]' Address=10.0.2.15/24 >root/etc/systemd/network/10-host.network
		printf 'fs.inotify.max_user_%s\n' instances=1024 watches=524288 >root/etc/sysctl.d/90-kind.conf
		systemctl --quiet --root root enable systemd-networkd.service
		systemctl --quiet --root root mask systemd-networkd-wait-online.service apt-daily.timer apt-daily-upgrade.timer
		install -m 644 root/boot/vmlinuz-* kernel
		install -m 644 root/boot/initrd.img-* initrd
		echo "guest $(cat root/etc/ssh/ssh_host_ed25519_key.pub)" >known_hosts
		mke2fs -q -t ext4 -d root disk.part 30G
		rm -rf --one-file-system root
		mv disk.part disk
	ROOT
}

[[ $(uname -m) == x86_64 ]] || die "The guest runs this machine's programs, and emulates only amd64."
install_packages qemu-system-x86 openssh-client e2fsprogs systemd
exec 9>"$cache/guest.lock"
flock --nonblock 9 || die "Another guest is running."
home=$cache/guest-$(declare -f make_disk debian_root | digest)
if [[ ! -e $home/disk ]]; then
	as_root rm -rf --one-file-system "$cache"/guest-*
	mkdir "$home" && (cd "$home" && make_disk)
fi
cd "$home"

port=$(shuf -n 1 -i 20000-30000)
printf '%s\n' "HostName 127.0.0.1" "Port $port" "User root" "IdentityFile \"$home/key\"" "HostKeyAlias guest" \
	"UserKnownHostsFile \"$home/known_hosts\"" "BatchMode yes" "ConnectTimeout 30" "LogLevel error" >ssh_config
# In the background, since the shell puts off a signal until a command in the foreground ends.
inside() { setpriv --pdeathsig KILL ssh -n -F ssh_config guest "$1" 9>&- & wait $!; }

# The folder goes in as a disk: emulated encryption would take minutes.
tar -C "$folder" -cf folder.tar .
exec 8<folder.tar && rm folder.tar
say "booting the guest; to look inside: ssh -F $home/ssh_config guest"
# Emulated AVX is slower than the code that programs use without it.
setpriv --pdeathsig KILL qemu-system-x86_64 -nodefaults -display none -serial file:console.log \
	-accel tcg,thread=multi,tb-size=2048 -cpu qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt,+aes,+pclmulqdq,+bmi1,+bmi2,+adx \
	-smp "$(nproc)" -m 10G -device virtio-rng-pci \
	-kernel kernel -initrd initrd -append 'root=/dev/vda rw console=ttyS0 mitigations=off tsc=reliable' \
	-drive file=disk,format=raw,if=virtio,snapshot=on,cache=unsafe -drive file=/dev/fd/8,format=raw,if=virtio,readonly=on \
	-nic "user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:$port-:22" &
guest=$!
trap '{ kill -KILL $guest && wait $guest; } 2>/dev/null || true; say "the guest has stopped"' EXIT

deadline=$((SECONDS + 300))
until inside 'docker ps' &>/dev/null; do
	kill -0 $guest && ((SECONDS < deadline)) || die "The guest did not boot: see $home/console.log."
	sleep 2
done
say "the guest is up"
status=0
inside "mkdir work && cd work && tar -xf /dev/vdb && mkdir -p reports && { $command; }" || status=$?
inside 'tar -C work/reports -c .' | tar -C "$reports" -x
exit $status
