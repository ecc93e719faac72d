package vault

import (
	"fmt"
	"os"
	"reflect"
	"runtime"
	"strings"
	"testing"
)

func TestAKeyThatOthersCanReadIsRefused(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a file's mode does not say who can read it")
	}
	config := newConfig(t)
	build(t, config, text("x\n1\n2\n"), Options{})
	for _, mode := range []os.FileMode{0o640, 0o604} {
		check(t, os.Chmod(config.Key, mode))
		if _, err := Open(t.Context(), config); !strings.Contains(fmt.Sprint(err), "chmod 600") {
			t.Errorf("mode %o: got %v", mode, err)
		}
	}
	check(t, os.Chmod(config.Key, 0o400))
	open(t, config)
}

func TestNoVerbShowsAKey(t *testing.T) {
	v := build(t, newConfig(t), text("x\n1\n2\n"), Options{})
	value := reflect.ValueOf(v).Elem().Interface()
	if fmt.Sprint(v) != "(vault)" || fmt.Sprint(value) != "(vault)" {
		t.Errorf("got %v and %v", v, value)
	}
	type holder struct{ hidden any } // fmt calls no method on such a field
	var formats []string
	for verb := 'A'; verb <= 'z'; verb++ {
		formats = append(formats, "%"+string(verb), "%+"+string(verb), "%#"+string(verb))
	}

	// The settings' key stands for those of all the objects.
	for _, key := range [][32]byte{v.secret(), v.current.Load().Settings.key} {
		for _, format := range formats {
			for _, shown := range []any{v, value, holder{hidden: v}, holder{hidden: value}, v.Info()} {
				got := fmt.Sprintf(format, shown)
				for _, spelling := range []string{fmt.Sprintf(format, key), fmt.Sprint(key)} {
					if len(spelling) > 32 && strings.Contains(got, spelling[len(spelling)-30:len(spelling)-2]) {
						t.Fatalf("%s shows a key of a %T", format, shown)
					}
				}
			}
		}
	}
}
