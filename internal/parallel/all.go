package parallel

import "cmp"

// All calls do(0) to do(n-1) on every core, and returns the error of the lowest index that has one. Unlike [Try], it
// makes every call, so the error does not depend on timing.
func All(n int, do func(i int) error) error {
	errs := make([]error, n)
	Each(Cores(), n, func(i int) { errs[i] = do(i) })
	return cmp.Or(errs...)
}
