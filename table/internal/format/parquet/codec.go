package parquet

import (
	"errors"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	metadata "github.com/parquet-go/parquet-go/format"
)

var methods = []metadata.CompressionCodec{metadata.Snappy, metadata.Gzip, metadata.Brotli, metadata.Lz4, metadata.Zstd, metadata.Lz4Raw}

// checkMethod refuses a method of compression that cannot be read.
func checkMethod(method metadata.CompressionCodec) error {
	switch {
	case method == metadata.Uncompressed || slices.Contains(methods, method):
		return nil
	case method == metadata.LZO:
		return errors.New("it is compressed with LZO, which cannot be read; save it with Snappy or Zstandard")
	}
	return errors.New("it is compressed by an unknown method; save it with Snappy or Zstandard")
}

// codecs returns a codec for each method.
func codecs() []compress.Codec {
	var all []compress.Codec
	for _, method := range methods {
		all = append(all, codec{Codec: parquet.LookupCompressionCodec(method)})
	}
	return all
}

// A codec is one of parquet-go's, with two more rules.
type codec struct{ compress.Codec }

// Decode decompresses a page into room, which has the length that the page claims. Only that much has been counted
// towards the limit on expansion, so more is an error. A page of nulls may have no bytes, which Snappy would refuse.
func (c codec) Decode(room, packed []byte) ([]byte, error) {
	if len(packed) == 0 {
		return room[:0], nil
	}
	data, err := c.Codec.Decode(room, packed)
	if len(data) > len(room) {
		return nil, errPage
	}
	return data, err
}
