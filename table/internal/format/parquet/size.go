package parquet

import (
	"errors"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	metadata "github.com/parquet-go/parquet-go/format"

	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
)

var errPageHeader = errors.New("a page of the file is damaged; copy or export it again")

// checkSize adds up what a file's pages claim to hold, before
// parquet-go, which believes them, allocates that much.
func checkSize(file *parquet.File) error {
	if len(file.Schema().Columns()) > format.MaxColumns {
		return format.ErrTooWide
	}
	left := format.ExpansionLimit(file.Size())
	for _, group := range file.Metadata().RowGroups {
		for _, chunk := range group.Columns {
			start := chunk.MetaData.DataPageOffset
			if chunk.MetaData.DictionaryPageOffset != 0 {
				start = chunk.MetaData.DictionaryPageOffset
			}
			end := min(start+chunk.MetaData.TotalCompressedSize, file.Size())
			for start < end {
				page, length, err := readPageHeader(io.NewSectionReader(file, start, end-start))
				start += int64(length) + int64(page.CompressedPageSize)
				// A run of equal values takes no room in a page, but a byte each or more once read.
				values := max(page.DataPageHeader.V.NumValues, page.DataPageHeaderV2.V.NumValues)
				if err != nil || page.CompressedPageSize < 0 || start > end || int64(values) > chunk.MetaData.NumValues {
					return errPageHeader
				}
				left -= int64(max(1, values, page.DictionaryPageHeader.V.NumValues, page.UncompressedPageSize))
				if left < 0 {
					return format.ErrExpansion
				}
			}
		}
	}
	return nil
}

// readPageHeader decodes from a window of bytes, so that no length in the header can exceed it.
func readPageHeader(r *io.SectionReader) (page metadata.PageHeader, length int, err error) {
	for _, size := range []int64{512, 4 * cell.MaxBytes} { // a header may quote the least and greatest cell twice
		window := make([]byte, min(size, r.Size()))
		_, err = r.ReadAt(window, 0)
		if err != nil {
			break
		}
		fields := new(thrift.CompactProtocol).NewReaderFromBytes(window)
		err = thrift.NewDecoder(fields).Decode(&page)
		if err == nil {
			return page, fields.BytesRead(), nil
		}
	}
	return page, 0, err
}
