package manifest

import (
	"errors"

	"go.yaml.in/yaml/v3"
)

var errAliases = errors.New("its aliases make it too large, or refer to themselves")

// expansion turns a parsed document into the plain tree that it stands for.
type expansion struct {
	// firstLine is the document's in its file.
	firstLine int
	// sizes has the number of nodes below each anchor that is finished.
	sizes map[*yaml.Node]int
	// room is how many more nodes aliases may stand for.
	room int
}

// expand puts each alias's node in its place, merges what << names, and makes
// line numbers the file's. Walking the result takes a time that grows with the size of the text.
func expand(root *yaml.Node, c chunk) error {
	e := expansion{firstLine: c.first, sizes: map[*yaml.Node]int{}, room: 10_000 + 10*len(c.text)}
	_, err := e.node(root)
	return err
}

func (e *expansion) node(n *yaml.Node) (size int, err error) {
	n.Line += e.firstLine - 1
	size, merges := 1, false
	for i, child := range n.Content {
		below := 0
		if child.Kind == yaml.AliasNode {
			n.Content[i], below = child.Alias, e.sizes[child.Alias]
			if e.room -= below; below == 0 || e.room < 0 {
				return 0, errAliases
			}
		} else if below, err = e.node(child); err != nil {
			return 0, err
		}
		size, merges = size+below, merges || child.Tag == tagMerge
	}
	if merges && isMapping(n) {
		merge(n)
	}
	if n.Anchor != "" {
		e.sizes[n] = size
	}
	return size, nil
}

const tagMerge = "!!merge"

// merge lets a mapping's own fields win, and then those of the first source that has them.
func merge(n *yaml.Node) {
	var content, sources []*yaml.Node
	has := map[string]bool{}
	for key, value := range entries(n) {
		switch {
		case key.Tag != tagMerge:
			content, has[key.Value] = append(content, key, value), true
		case isList(value):
			sources = append(sources, value.Content...)
		default:
			sources = append(sources, value)
		}
	}
	for _, source := range sources {
		for key, value := range entries(source) {
			if !has[key.Value] {
				content, has[key.Value] = append(content, key, value), true
			}
		}
	}
	n.Content = content
}
