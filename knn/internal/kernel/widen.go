package kernel

func widen(m *Matrix, row int, origin, factor, out []float64) float64 {
	switch values := m.Row(row); m.Size {
	case 1:
		return widenRow(values, origin, factor, out)
	case 4:
		return widenRow(view[float32](values), origin, factor, out)
	default:
		return widenRow(view[float64](values), origin, factor, out)
	}
}

func widenRow[T number](values []T, origin, factor, out []float64) float64 {
	clear(out[len(values):Padded(len(values))])
	var l [8]float64
	for j, value := range values {
		x := (float64(value) - origin[j]) * factor[j]
		out[j] = x
		l[j&7] += float64(x * x)
	}
	return ((l[0] + l[4]) + (l[2] + l[6])) + ((l[1] + l[5]) + (l[3] + l[7]))
}
