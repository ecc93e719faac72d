package store

import "context"

func (d *directory) Replace(ctx context.Context, name string, data []byte) error {
	root, err := d.prepare(ctx, name)
	if err != nil {
		return err
	}
	defer root.Close()
	lock, err := Lock(ctx, root)
	if err != nil {
		return err
	}
	defer lock.Close()
	return ReplaceSynced(root, name, data)
}

func (b *bucket) Replace(ctx context.Context, name string, data []byte) error {
	return b.write(ctx, name, data, false)
}
