package table

import (
	"errors"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

var errPageHeader = errors.New("a page of the file is damaged; copy or export it again")

// checkParquetSize adds up what a file's pages claim to hold, before
// parquet-go, which believes them, allocates that much.
func checkParquetSize(file *parquet.File) error {
	if len(file.Schema().Columns()) > MaxColumns {
		return errTooWide
	}
	left := expansionLimit(file.Size())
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
				if left -= int64(max(1, values, page.DictionaryPageHeader.V.NumValues, page.UncompressedPageSize)); left < 0 {
					return errExpansion
				}
			}
		}
	}
	return nil
}

// readPageHeader decodes from a window of bytes, so that no length in the header can exceed it.
func readPageHeader(r *io.SectionReader) (page format.PageHeader, length int, err error) {
	for _, size := range []int64{512, 4 * MaxCellBytes} { // a header may quote the least and greatest cell twice
		window := make([]byte, min(size, r.Size()))
		if _, err = r.ReadAt(window, 0); err != nil {
			break
		}
		fields := new(thrift.CompactProtocol).NewReaderFromBytes(window)
		if err = thrift.NewDecoder(fields).Decode(&page); err == nil {
			return page, fields.BytesRead(), nil
		}
	}
	return page, 0, err
}
