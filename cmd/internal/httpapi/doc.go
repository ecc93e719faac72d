// Package httpapi puts a federation's asker behind HTTP: a [Server], and the
// [Client] with which the commands use one. openapi.json describes the API.
//
// A request to classify passes through these stages:
//
//  1. Package access checks its host, origin and token (routes.go).
//  2. It waits for room for its body, which is then read (transfer.go).
//  3. It waits for room to be parsed and answered in (limits.go, pool.go).
//  4. It takes the current asker, after waiting for any reload to finish (reload.go).
//  5. Its rows are encoded under that asker's schema (queries.go, rows.go).
//  6. They are counted against its token's quota (classify.go).
//  7. They go to the sites, in a batch shared with that token's other requests (batcher.go).
//  8. The answers are written as JSON or CSV (answers.go).
package httpapi
