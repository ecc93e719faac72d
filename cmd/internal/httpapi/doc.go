// Package httpapi puts a federation's asker behind HTTP: a [Server], and the
// [Client] with which the commands use one. openapi.json describes the API. The
// Server also has the files of package page, which shows what overview.go and site.go report.
//
// A request to classify passes through these stages:
//
//  1. Package httpserver checks its token, reads its body, and has it wait for memory.
//  2. It takes the current asker, after waiting for any reload to finish (reload.go).
//  3. Its rows are encoded under that asker's schema (queries.go, package httprows).
//  4. They are counted against its token's quota (classify.go).
//  5. They go to the sites, in a batch shared with that token's other requests (batcher.go).
//  6. The answers are written as JSON or CSV (answers.go).
//
// One token's concurrent requests of under 512 rows share batches, so the sites' audit logs show batches, not requests. A
// bad row or a cancellation affects only its own request. If a shared batch is over a site's budget, which costs nothing,
// its requests are tried singly, smallest first.
//
// A request over its token's quota is refused whole. Queries that no site has charged for are given back to the quota.
// Those that a site may have charged for are not, as when the client hangs up or a link breaks.
//
// The Client sends up to 256 queries at 8 bytes a number, so that a request's size says nothing of their values. The size
// of JSON or CSV does depend on the digits in it.
package httpapi
