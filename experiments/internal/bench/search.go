package bench

import (
	"strconv"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

// neighbours is how many a search finds.
const neighbours = 10

var searchCases = []benchmark{
	{name: "search/euclidean/library", small: 1000, unit: "rows", order: linear, run: search(knn.Euclidean, 1000, 1000)},
	{name: "search/manhattan/library", small: 1000, unit: "rows", order: linear, run: search(knn.Manhattan, 200, 200)},
	{name: "search/cosine/library", small: 1000, unit: "rows", order: linear, run: search(knn.Cosine, 200, 200)},
	{name: "search/one-a-call/library", small: 1000, unit: "rows", order: linear, run: search(knn.Euclidean, 50, 1)},
	{name: "search/index-and-search/library", small: 5000, unit: "rows", order: linear, run: indexAndSearch},
}

func (t *trial) vectors(path string) *knn.Rows { return t.infer(table.Hints{}, path).Tables[0].Rows }

// inCalls returns the answers to queries that are asked so many a call.
func inCalls[T any](queries *knn.Rows, perCall int, ask func(*knn.Rows) ([]T, error)) (answers []T) {
	for q := 0; q < queries.Len(); q += perCall {
		answers = append(answers, must(ask(queries.Slice(q, min(q+perCall, queries.Len()))))...)
	}
	return answers
}

func wantNeighbours(found []knn.Neighbor, queries int) {
	wantClasses(each(firsts(found, neighbours), func(nearest knn.Neighbor) int { return nearest.Row % classes }), queries)
}

func search(metric knn.Metric, count, perCall int) func(*trial) {
	return func(t *trial) {
		rowsFile := t.rows("rows.fvecs", t.n)
		queriesFile := t.rows("queries.fvecs", count)
		index := must(knn.NewIndex(t.vectors(rowsFile), knn.Space{Metric: metric}))
		queries := t.vectors(queriesFile)
		wantNeighbours(timed(t, func() []knn.Neighbor {
			return inCalls(queries, perCall, func(some *knn.Rows) ([]knn.Neighbor, error) { return index.Search(some, neighbours) })
		}), count)
		t.beside("search", rowsFile, queriesFile, metric.String(), strconv.Itoa(perCall))
	}
}

// indexAndSearch times both, since a small index puts off its work until it is asked enough.
func indexAndSearch(t *trial) {
	rows := t.vectors(t.rows("rows.fvecs", t.n))
	queries := t.vectors(t.rows("queries.fvecs", someQueries))
	wantNeighbours(timed(t, func() []knn.Neighbor {
		return must(must(knn.NewIndex(rows, knn.Space{})).Search(queries, neighbours))
	}), someQueries)
}
