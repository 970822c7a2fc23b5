// Slipway's own packages without its requirements, which would otherwise have to be repeated in ../go.mod.
// The lab may import only those that need nothing but the standard library.
module slipway.dev/slipway

go 1.26.0
