// Package e2e tests the master and slave commands as real processes.
//
// A plain 'go test' stays on loopback and needs only Go. HUSHKNN_E2E lists,
// with commas, the further suites to run. They need Linux, root and iproute2,
// and send traffic only between network namespaces of their own making:
//
//	network     partitions, half-open links, and 64 sites behind one address (nftables)
//	proxy       WebSocket through nginx and tinyproxy
//	faults      random faults under load, on processes
//	containers  the same on Docker containers
//	systemd     the units in deploy/, under systemd-analyze
//
// Three more suites stay on loopback:
//
//	release     the first release, built from git, beside the current code; it skips without the history
//	memory      the rankers' peak memory, at 64 sites and k = 50
//	browser     the gateways' page, in headless Chromium; HUSHKNN_SCREENSHOTS names a folder for pictures of it
//
// HUSHKNN_FAULTS sets the number of faults, and HUSHKNN_SEED their sequence.
// The script .ci/e2e installs the tools and runs the first five suites, and .ci/run
// runs it, release and browser.
package e2e
