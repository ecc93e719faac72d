package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Windows ignores a mode, and gives a new file its folder's access list. So private files and folders are created with
// a list of their own. Setting it afterwards would be too late for a reader who had opened the file meanwhile.

func openPrivate(path string, flag int) (*os.File, error) {
	if flag&os.O_CREATE != 0 {
		err := createForUser(path, "", createFile)
		mayExist := flag&os.O_EXCL == 0
		if err != nil && (!mayExist || !errors.Is(err, fs.ErrExist)) {
			return nil, err
		}
	}
	return os.OpenFile(path, flag&^(os.O_CREATE|os.O_EXCL), 0)
}

func createFile(name *uint16, access *windows.SecurityAttributes) error {
	file, err := windows.CreateFile(name, windows.GENERIC_WRITE, windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE,
		access, windows.CREATE_NEW, windows.FILE_ATTRIBUTE_NORMAL, 0)
	if err != nil {
		return err
	}
	return windows.CloseHandle(file)
}

func makePrivateFolder(path string) error {
	if isFolder(path) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(filepath.Clean(path)), 0o700); err != nil {
		return err
	}
	const inherited = "OICI" // by the files and the folders within
	err := createForUser(path, inherited, windows.CreateDirectory)
	if err != nil && !isFolder(path) { // another process may have made it first
		return err
	}
	return nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// createForUser calls create with an access list that inherits nothing, and gives this user alone full access.
func createForUser(path, inheritance string, create func(*uint16, *windows.SecurityAttributes) error) (err error) {
	defer func() {
		if err != nil {
			err = &fs.PathError{Op: "create", Path: path, Err: err}
		}
	}()
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return err
	}
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return err
	}
	descriptor, err := windows.SecurityDescriptorFromString("D:P(A;" + inheritance + ";FA;;;" + user.User.Sid.String() + ")")
	if err != nil {
		return err
	}
	access := windows.SecurityAttributes{SecurityDescriptor: descriptor}
	access.Length = uint32(unsafe.Sizeof(access))
	return create(name, &access)
}
