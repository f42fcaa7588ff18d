package launch

import "testing"

func TestPickersThatStartTogetherShareNoPort(t *testing.T) {
	pickers, taken := []*portPicker{{last: -1}, {last: -1}}, map[int]bool{}
	for i := range 3 * blockPorts {
		port := pickers[i%2].pick(t)
		if taken[port] {
			t.Fatalf("port %d was given twice", port)
		}
		taken[port] = true
	}
}
