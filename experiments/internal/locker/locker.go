// Package locker keeps what goes with each of a scheme's vectors at the host, encrypted: its name, its class and its file.
//
// The host sees how many there are, their padded sizes and which are asked for.
package locker

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/hushknn/hushknn/experiments/internal/remote"
	"github.com/hushknn/hushknn/internal/seal"
)

// A Caption says what a vector stands for.
type Caption struct {
	Name  string
	Class int
}

// A Record is a caption, and the path of the file to keep with it, if any.
type Record struct {
	Caption
	Path string
}

// An Owner puts records in a locker and removes them.
type Owner struct {
	key    seal.Key
	put    remote.Call[[]sealedRecord, remote.Done]
	remove remote.Call[[]int, remote.Done]
}

// A Client reads them.
type Client struct {
	key             seal.Key
	captions, files remote.Call[[]int, [][]byte]
}

// New sets up an empty locker at the network's host, under a fresh key.
func New(network *remote.Network) (*Owner, *Client) {
	key := seal.GenerateKey()
	h := &host{records: map[int]sealedRecord{}}
	owner := &Owner{
		key:    key,
		put:    remote.Bind(network, remote.Owner, h.put),
		remove: remote.Bind(network, remote.Owner, h.remove),
	}
	client := &Client{
		key:      key,
		captions: remote.Bind(network, remote.Client, h.captions),
		files:    remote.Bind(network, remote.Client, h.files),
	}
	return owner, client
}

const (
	classSize   = 4       // a caption is its class, then its name
	uploadBytes = 4 << 20 // sent at a time
	maxFile     = 512 << 20
)

// binding is what a part is sealed to, so that the host cannot pass one off as another.
func binding(part string, id int) []byte { return strconv.AppendInt([]byte(part), int64(id), 10) }

// Put stores records under consecutive ids. Their captions are padded to one size.
func (o *Owner) Put(ctx context.Context, firstID int, records []Record) error {
	var longest int
	for _, r := range records {
		longest = max(longest, len(r.Name))
	}
	var batch []sealedRecord
	var size int
	for i, r := range records {
		p, err := o.sealRecord(firstID+i, r, longest)
		if err != nil {
			return err
		}
		batch = append(batch, p)
		size += len(p.Caption) + len(p.File)
		if size >= uploadBytes || i == len(records)-1 {
			if _, err := o.put(ctx, batch); err != nil {
				return err
			}
			batch = batch[:0]
			size = 0
		}
	}
	return nil
}

func (o *Owner) sealRecord(id int, r Record, nameSize int) (sealedRecord, error) {
	caption := append(binary.LittleEndian.AppendUint32(nil, uint32(r.Class)), r.Name...)
	p := sealedRecord{ID: id, Caption: o.key.SealTo(seal.Overhead+classSize+nameSize, caption, binding("caption", id))}
	if r.Path == "" {
		return p, nil
	}
	if info, err := os.Stat(r.Path); err == nil && info.Size() > maxFile {
		return sealedRecord{}, fmt.Errorf("%s is over the limit of %d MiB", r.Path, maxFile>>20)
	}
	file, err := os.ReadFile(r.Path)
	p.File = o.key.Seal(file, binding("file", id))
	return p, err
}

// Remove deletes records.
func (o *Owner) Remove(ctx context.Context, ids []int) error {
	_, err := o.remove(ctx, ids)
	return err
}

// Captions returns the caption of every id in the lists, fetching each once.
func (c *Client) Captions(ctx context.Context, lists [][]int) (map[int]Caption, error) {
	ids := slices.Concat(lists...)
	slices.Sort(ids)
	ids = slices.Compact(ids)
	opened, err := c.fetch(ctx, c.captions, "caption", ids)
	if err != nil {
		return nil, err
	}
	captions := make(map[int]Caption, len(ids))
	for i, caption := range opened {
		captions[ids[i]] = Caption{Name: string(caption[classSize:]), Class: int(int32(binary.LittleEndian.Uint32(caption)))}
	}
	return captions, nil
}

// Files returns the files that were kept under some ids.
func (c *Client) Files(ctx context.Context, ids []int) ([][]byte, error) {
	return c.fetch(ctx, c.files, "file", ids)
}

func (c *Client) fetch(ctx context.Context, call remote.Call[[]int, [][]byte], part string, ids []int) ([][]byte, error) {
	parts, err := call(ctx, ids)
	if err != nil {
		return nil, err
	}
	if len(parts) != len(ids) {
		return nil, fmt.Errorf("the host sent %d %ss, not %d", len(parts), part, len(ids))
	}
	for i, id := range ids {
		parts[i], err = c.key.Open(parts[i], binding(part, id))
		if err != nil {
			return nil, fmt.Errorf("%s %d: %w", part, id, err)
		}
	}
	return parts, nil
}
