package mac

import "testing"

func TestParse(t *testing.T) {
	for _, text := range []string{"52:54:00:ab:cd:ef", "52-54-00-AB-CD-EF", "5254.00ab.cdef", "525400ABCDEF"} {
		if a, err := Parse(text); err != nil || a.String() != "52:54:00:ab:cd:ef" || a.Dashed() != "52-54-00-ab-cd-ef" {
			t.Errorf("Parse(%q) = %v, %v", text, a, err)
		}
	}
	for _, text := range []string{"", "52:54:00:ab:cd", "02:00:5e:10:00:00:00:01", "525400abcdefx", "525400abcdef0"} {
		if a, err := Parse(text); err == nil {
			t.Errorf("Parse(%q) = %v, want an error", text, a)
		}
	}
}
