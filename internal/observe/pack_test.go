package observe

import (
	"reflect"
	"testing"
	"time"
)

// fill gives every field a value, so that one which is added and not packed shows.
func fill(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		v.SetString("x")
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Uint8:
		v.SetUint(3)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem())) // A count stays 0, which must not come back as none.
		fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[time.Time]() {
			v.Set(reflect.ValueOf(time.Unix(1e9, 7).UTC()))
			return
		}
		for i := range v.NumField() {
			fill(v.Field(i))
		}
	}
}

func TestASightingSurvivesPacking(t *testing.T) {
	for _, resource := range []Resource{Pods, Slices, ""} {
		var want, got Sighting
		if resource != "" {
			fill(reflect.ValueOf(&want).Elem())
		}
		if want.Resource = resource; resource == Pods {
			var none Object
			spec, status := &want.Object.Spec, &want.Object.Status
			spec.Holder, spec.Driver, spec.Pool, spec.Devices, spec.Selector, spec.Taint = "", "", none.Spec.Pool, nil, nil, nil
			status.Allocation, status.ReservedFor = none.Status.Allocation, nil
		}
		data, err := want.AppendBinary(nil)
		if err != nil || got.UnmarshalBinary(data) != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%v\n got %+v %+v\nwant %+v %+v", err, got, got.Object, want, want.Object)
		}
		if new(Sighting).UnmarshalBinary(data[:len(data)-1]) == nil {
			t.Error("a sighting that is cut short was read")
		}
	}
}
