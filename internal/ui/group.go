package ui

// groupBy gathers the items that have the same key, in order of first appearance.
func groupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		i, seen := index[k]
		if !seen {
			i, index[k] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

// distinct returns each non-empty name once, in order of first appearance.
func distinct[T any](items []T, name func(T) string) []string {
	var names []string
	for _, group := range groupBy(items, name) {
		if n := name(group[0]); n != "" {
			names = append(names, n)
		}
	}
	return names
}
