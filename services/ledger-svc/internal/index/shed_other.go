//go:build !linux

package index

func (x *Index) shed() {}
