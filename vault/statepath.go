package vault

import "path/filepath"

// StatePath returns a path in [Config.State] at which a caller may keep records of its own about this vault. Nothing is
// made there.
func (v *Vault) StatePath(name string) string {
	return filepath.Join(v.state.dir, name+"-"+v.current.Load().vault)
}
