package lines

// unfilter adds to each byte of a line what a filter predicts for it. Both
// lines start with a pixel of zeros, which is step bytes long. It reports
// whether the filter exists.
func unfilter(filter byte, line, above []byte, step int) bool {
	here := line[step:]
	left, up, corner := line[:len(here)], above[step:][:len(here)], above[:len(here)]
	switch filter {
	case 0:
	case 1:
		for i := range here {
			here[i] += left[i]
		}
	case 2:
		for i := range here {
			here[i] += up[i]
		}
	case 3:
		for i := range here {
			here[i] += byte((uint(left[i]) + uint(up[i])) / 2)
		}
	case 4:
		for i := range here {
			here[i] += byte(paeth(int(left[i]), int(up[i]), int(corner[i])))
		}
	default:
		return false
	}
	return true
}

// paeth returns whichever of its arguments is nearest to left + up − corner.
// That is the corner only if it lies in the middle third between the other
// two, and otherwise the one further from it. So put, it compiles without branches.
func paeth(left, up, corner int) int {
	low, high, place := min(left, up), max(left, up), 3*corner-left-up
	if place >= high {
		corner = low
	}
	if place <= low {
		corner = high
	}
	return corner
}
