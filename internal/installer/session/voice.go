package session

import "sync"

// voice keeps a loop that may run for days from filling the console.
type voice struct {
	mu   sync.Mutex
	log  func(string)
	last map[string]string
}

func (v *voice) say(line string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.log(line)
}

// sayOnce is silent if line is empty, or was the last one on its topic.
func (v *voice) sayOnce(topic, line string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.last == nil {
		v.last = map[string]string{}
	}
	if line != "" && line != v.last[topic] {
		v.log(line)
	}
	v.last[topic] = line
}
