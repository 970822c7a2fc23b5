package spec

import (
	"reflect"
	"strings"
	"sync"
)

// shape is a struct's fields as the file names them, with embedded structs flattened.
type shape struct {
	names    []string
	required []string
	fields   map[string]reflect.StructField
}

var shapes sync.Map // reflect.Type to *shape

func shapeOf(t reflect.Type) *shape {
	if cached, ok := shapes.Load(t); ok {
		return cached.(*shape)
	}
	s := &shape{fields: map[string]reflect.StructField{}}
	for _, f := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		s.names = append(s.names, name)
		s.fields[name] = f
		if options == "" {
			s.required = append(s.required, name)
		}
	}
	shapes.Store(t, s)
	return s
}
