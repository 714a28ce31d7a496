package evictor

import (
	"container/heap"
	"time"
)

// ticket is an item's place in a queue. An item is in one queue at most.
type ticket struct {
	at time.Time
	// position counts from 1, so that the zero ticket is in no queue.
	position int
}

func (t *ticket) place() *ticket { return t }

type queued interface {
	comparable
	place() *ticket
	// group orders items of equal time.
	group() string
}

// Pods of one node go together, so that they share one read of it.
func (p *pod) group() string      { return p.node.name }
func (n *node) group() string     { return n.name }
func (r *reprieve) group() string { return r.pod.name }

// queue holds items in order of time.
type queue[T queued] []T

func (q queue[T]) holds(item T) bool {
	position := item.place().position
	return position > 0 && position <= len(q) && q[position-1] == item
}

// put adds the item, or moves it.
func (q *queue[T]) put(item T, at time.Time) {
	item.place().at = at
	if q.holds(item) {
		heap.Fix(q, item.place().position-1)
	} else {
		heap.Push(q, item)
	}
}

func (q *queue[T]) remove(item T) {
	if q.holds(item) {
		heap.Remove(q, item.place().position-1)
	}
}

// due returns the first item if its time has come, and leaves it in the queue.
func (q queue[T]) due(now time.Time) (item T, ok bool) {
	if len(q) == 0 || q[0].place().at.After(now) {
		return item, false
	}
	return q[0], true
}

// soonest returns the time of the first item if that is ahead and before limit, which may be zero for none.
func (q queue[T]) soonest(now, limit time.Time) time.Time {
	if len(q) > 0 {
		if at := q[0].place().at; at.After(now) && (limit.IsZero() || at.Before(limit)) {
			return at
		}
	}
	return limit
}

func (q queue[T]) Len() int { return len(q) }

func (q queue[T]) Less(i, j int) bool {
	if order := q[i].place().at.Compare(q[j].place().at); order != 0 {
		return order < 0
	}
	return q[i].group() < q[j].group()
}

func (q queue[T]) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].place().position, q[j].place().position = i+1, j+1
}

func (q *queue[T]) Push(item any) {
	*q = append(*q, item.(T))
	item.(T).place().position = len(*q)
}

func (q *queue[T]) Pop() any {
	var none T
	last := len(*q) - 1
	item := (*q)[last]
	(*q)[last], *q = none, (*q)[:last]
	item.place().position = 0
	return item
}
