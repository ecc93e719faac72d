package tables

import (
	"fmt"
	"strings"

	"github.com/hushknn/hushknn/experiments/internal/report"
	"github.com/hushknn/hushknn/experiments/internal/trial"
)

const title = "The federation paper's Tables 3 to 8, measured again"

// Summary returns the main figures as a short Markdown table.
func (r *Results) Summary() string {
	out := report.New(title)
	r.summarize(out)
	return out.Markdown()
}

func (r *Results) report() *report.Report {
	out := report.New(title)
	r.summarize(out)
	r.explain(out)
	for _, s := range paper {
		if rows := r.rowsOf(s); len(rows) > 0 {
			s.addOverhead(out, rows)
			s.addSpeedup(out, rows)
			s.addExtras(out, rows)
		}
	}
	r.addParts(out)
	return out
}

func (r *Results) summarize(out *report.Report) {
	where := "in one process, over loopback"
	if r.Containers {
		where = "in containers, one for each party"
	}
	out.Textf("Measured %s, on %s; k = 3, unscaled. The paper's figures are in brackets.", where, r.Machine)
	if sample := r.Cells[0].way(trial.RSA).Sample; sample > 0 {
		out.Textf("This was a quick run. Each RSA way ran once, on the first %d queries, and is compared with ECDH on those, "+
			"so making keys weighs far more in the speed-up than in a full run.", sample)
	}
	t := out.Table("Set", "Sites", "Rows", "dmin accuracy %", "Pooled accuracy %",
		"ECDH overhead", "Speed-up over RSA", "Speed-up, answering only")
	for _, c := range r.allRows() {
		speedup := c.againstECDH(trial.RSA)
		t.Row(c.Set, c.Sites, c.rows,
			beside(fixed(c.way(trial.ECDH).Accuracy, 2), c.known.PaperDistributed, 2),
			beside(fixed(c.way(trial.Centralized).Accuracy, 2), c.known.PaperCentralized, 2),
			beside(fixed(c.overhead().total, 2), c.paper.overhead, 2),
			beside(rounded(speedup.total), c.known.PaperSpeedup, 2), rounded(speedup.answering))
	}
}

func (r *Results) explain(out *report.Report) {
	var repeats []string
	for _, entry := range r.Plan {
		if entry.Way != trial.ECDH || entry.Sample == 0 {
			repeats = append(repeats, fmt.Sprintf("%s ×%d", names[entry.Way], entry.Runs))
		}
	}
	out.Heading("What is measured")
	out.Textf("A run starts with every party's file parsed and no connection open. It covers making the cipher's keys, " +
		"connecting with TLS, indexing, sending the queries, searching, sealing, opening and deciding, and ends at the last prediction. " +
		"As in the paper, key set-up is inside it. \"Answering only\" starts the clock once the master's keys and links are ready, " +
		"so that neither TLS handshakes nor RSA key generation weigh on it. Blind's sites connect to each other after that.")
	out.Textf("Times are medians of interleaved runs (%s), and ± is half the distance between the quartiles. "+
		"The paper timed C# on a 2 GHz Core 2 Duo, one site after another, on a split of the data that it does not give. "+
		"Compare its ratios with ours, and not its milliseconds.", strings.Join(repeats, ", "))
	out.Textf("libp2p already encrypts every link with TLS 1.3. \"No cipher\", the paper's \"without encryption\", means that alone, " +
		"and every other way adds its own layer inside it. \"Centralized\" means that all the rows are sealed, " +
		"sent to one place and searched there.")
	out.Textf("A cipher cannot change accuracy, although the paper's tables give RSA and its own cipher different figures. " +
		"Here every run is checked query by query: all five ciphers give the same predictions, and blind gives those of centralized.")
}

// addOverhead adds a set's first table, and the two figures drawn from it.
func (s section) addOverhead(out *report.Report, rows []row) {
	out.Heading(fmt.Sprintf("Table %d: %s, distributed and centralized", s.table, s.title))
	out.Textf("%d queries (data: %s). Centralized takes %s times as long as ECDH; on one machine, more sites bring no more cores.",
		rows[0].way(trial.ECDH).Queries, s.set.Credit, extent(rows, func(c row) float64 { return c.againstECDH(trial.Centralized).total }))
	t := out.Table("Sites", "Rows", "Accuracy %", "No cipher, ms", "ECDH, ms", "Overhead", "Overhead, answering only",
		"Centralized accuracy %", "Centralized, ms")
	for _, c := range rows {
		ecdh := c.way(trial.ECDH)
		centralized := c.way(trial.Centralized)
		t.Row(c.Sites, c.rows,
			beside(fixed(ecdh.Accuracy, 2), c.known.PaperDistributed, 2),
			beside(timing(c.way(trial.NoCipher)), c.paper.none, 0),
			beside(timing(ecdh), c.paper.ecdh, 0),
			beside(fixed(c.overhead().total, 2), c.paper.overhead, 2), fixed(c.overhead().answering, 2),
			beside(fixed(centralized.Accuracy, 2), c.known.PaperCentralized, 2),
			beside(timing(centralized), c.paper.centralized, 0))
	}
	s.addOverheadFigures(out, rows)
}

// addSpeedup adds a set's second table, and the figure drawn from it.
func (s section) addSpeedup(out *report.Report, rows []row) {
	out.Heading(fmt.Sprintf("Table %d: %s, ECDH and RSA", s.table+1, s.title))
	out.Textf("%d queries. The master makes an RSA-3072 key for each site, which takes %s%% of RSA's time, "+
		"and each pair is encrypted by itself.",
		rows[0].way(trial.RSA).Queries,
		extent(rows, func(c row) float64 { return 100 * share(c.way(trial.RSA).KeySetup, c.way(trial.RSA).Total.Median) }))
	t := out.Table("Sites", "Rows", "ECDH, ms", "RSA, ms", "Speed-up", "Speed-up, answering only",
		"ECDH accuracy %", "RSA accuracy %", "Relative accuracy")
	for _, c := range rows {
		rsa := c.way(trial.RSA)
		speedup := c.againstECDH(trial.RSA)
		ecdh := c.ecdhBeside(rsa)
		t.Row(c.Sites, c.rows,
			beside(timing(ecdh), c.paper.ecdh, 0),
			beside(timing(rsa), c.paper.rsa, 0),
			beside(rounded(speedup.total), c.known.PaperSpeedup, 2), rounded(speedup.answering),
			beside(fixed(ecdh.Accuracy, 2), c.known.PaperDistributed, 2),
			beside(fixed(rsa.Accuracy, 2), c.paper.rsaAccuracy, 2),
			beside(fixed(rsa.Accuracy/ecdh.Accuracy, 3), c.paper.rsaAccuracy/c.known.PaperDistributed, 3))
	}
	s.addSpeedupFigure(out, rows)
}

// addExtras adds the ways that the paper lacks.
func (s section) addExtras(out *report.Report, rows []row) {
	out.Heading(s.title + ", beyond the paper")
	out.Textf("RSA-1024 is the key size of the paper's time. Where RSA-3072 only wraps a session key, "+
		"answering takes %s times as long as under ECDH, against %s times with each pair encrypted: "+
		"that gap is symmetric against public-key encryption of each message, and owes nothing to elliptic curves. "+
		"Blind shows the master no distance, and is %s%% accurate, as centralized is.",
		extent(rows, func(c row) float64 { return c.againstECDH(trial.RSAWrap).answering }),
		extent(rows, func(c row) float64 { return c.againstECDH(trial.RSA).answering }),
		extent(rows, func(c row) float64 { return c.way(trial.Blind).Accuracy }))

	ways := []trial.Way{trial.RSA1024, trial.RSAWrap, trial.Blind}
	header := []string{"Sites"}
	for _, way := range ways {
		header = append(header, names[way]+", ms", "÷ ECDH", "÷ ECDH, answering only")
	}
	t := out.Table(header...)
	for _, c := range rows {
		cells := []any{c.Sites}
		for _, way := range ways {
			slower := c.againstECDH(way)
			cells = append(cells, timing(c.way(way)), rounded(slower.total), rounded(slower.answering))
		}
		t.Row(cells...)
	}
}

func (r *Results) addParts(out *report.Report) {
	out.Heading("Where the time goes")
	out.Textf("Each instant of a run is shared among the parties that are setting up keys, searching (or indexing) " +
		"or sealing (or opening) at that instant. Transport is the time in which none is: " +
		"TLS handshakes and records, encoding, the final decision and, under blind, the rankers' circuit. " +
		"The parts of one run add up to it; their medians need not quite. Bytes are all the parties' messages, queries included, before TLS.")
	for _, s := range paper {
		rows := r.rowsOf(s)
		if len(rows) == 0 {
			continue
		}
		t := out.Table(s.title, "Sites", "Queries", "Total, ms", "Key set-up", "Search", "Sealing", "Transport", "Sent, kB")
		for _, c := range rows {
			for _, x := range c.Series {
				t.Row(names[x.Way], c.Sites, x.Queries, timing(x),
					rounded(millis(x.KeySetup)), rounded(millis(x.Search)), rounded(millis(x.Sealing)), rounded(millis(x.Transport)),
					rounded(float64(x.Bytes)/1000))
			}
		}
	}
}
