package page

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// failures shows, on a document that has only text, what the page makes of each way in which a request can fail.
const failures = `
const node = () => ({ text: "", classList: { add() {} }, setAttribute() {},
  append(...children) { this.text += children.map((child) => child.text ?? child).join(" "); },
  replaceChildren(...children) { console.log(children.map((child) => child.text).join(" ")); } });
globalThis.document = { createElement: node, getElementById: node };
globalThis.sessionStorage = { getItem: () => null };
const { classify } = await import("./api.js");
const { showFailure } = await import("./answers.js");
const refusal = (headers) => async () => new Response('{"error":{"code":"unavailable","message":"no"}}', { status: 503, headers });
for (const reply of [refusal({}), refusal({ "Hushknn-Lost": "7" }), () => Promise.reject(new TypeError())]) {
  globalThis.fetch = reply;
  await classify({}).catch((failure) => showFailure(failure, {}));
}
showFailure(new Error("choose a file"));
`

func TestAFailureSaysWhatItMayHaveCost(t *testing.T) {
	if exec.Command("node", "-e", "Response").Run() != nil {
		t.Skip("it needs Node.js 18 or later")
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("files")); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "package.json"), []byte(`{"type": "module"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	node := exec.Command("node", "--input-type=module")
	node.Dir = dir
	node.Stdin = strings.NewReader(failures)
	node.Stderr = t.Output()
	got, err := node.Output()
	const want = `No.
No. The sites may have counted 7 rows that got no answer.
The server cannot be reached. The sites may have counted these queries, and would count them again.
Choose a file.
`
	if err != nil || string(got) != want {
		t.Errorf("got %v and\n%s", err, got)
	}
}
