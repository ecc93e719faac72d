package tables

import (
	"bytes"
	"encoding/csv"
	"os"
	"strconv"
	"time"

	"github.com/hushknn/hushknn/experiments/internal/trial"
)

// resultRecords has a record for each cell.
func (r *Results) resultRecords() [][]string {
	records := [][]string{{
		"set", "sites", "rows", "dmin", "pooled", "overhead", "speedup",
		"overhead_answering", "speedup_answering", "speedup_rsa_1024", "speedup_rsa_wrap", "speedup_queries", "blind",
		"paper_distributed", "paper_centralized", "paper_overhead", "paper_speedup",
	}}
	for _, c := range r.allRows() {
		overhead := c.overhead()
		speedup := c.againstECDH(trial.RSA)
		records = append(records, []string{
			c.Set, strconv.Itoa(c.Sites), strconv.Itoa(c.rows),
			fixed(c.way(trial.ECDH).Accuracy, 2), fixed(c.way(trial.Centralized).Accuracy, 2), fixed(overhead.total, 3), fixed(speedup.total, 2),
			fixed(overhead.answering, 3), fixed(speedup.answering, 2),
			fixed(c.againstECDH(trial.RSA1024).total, 2), fixed(c.againstECDH(trial.RSAWrap).total, 2),
			strconv.Itoa(c.way(trial.RSA).Queries), fixed(c.way(trial.Blind).Accuracy, 2),
			fixed(c.known.PaperDistributed, 2), fixed(c.known.PaperCentralized, 2), fixed(c.paper.overhead, 2), fixed(c.known.PaperSpeedup, 2),
		})
	}
	return records
}

// timeRecords has a record for each series of each cell.
func (r *Results) timeRecords() [][]string {
	records := [][]string{{
		"set", "sites", "way", "queries", "runs", "accuracy", "bytes",
		"median_ms", "lower_quartile_ms", "upper_quartile_ms", "answering_ms", "key_setup_ms", "search_ms", "sealing_ms", "transport_ms",
	}}
	for _, c := range r.allRows() {
		for _, s := range c.Series {
			record := []string{
				c.Set, strconv.Itoa(c.Sites), string(s.Way), strconv.Itoa(s.Queries), strconv.Itoa(s.Runs),
				fixed(s.Accuracy, 2), strconv.FormatInt(s.Bytes, 10),
			}
			for _, d := range []time.Duration{
				s.Total.Median, s.Total.Low, s.Total.High, s.Answering, s.KeySetup, s.Search, s.Sealing, s.Transport,
			} {
				record = append(record, fixed(millis(d), 3))
			}
			records = append(records, record)
		}
	}
	return records
}

func writeCSV(path string, records [][]string) error {
	var text bytes.Buffer
	if err := csv.NewWriter(&text).WriteAll(records); err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), 0o666)
}
