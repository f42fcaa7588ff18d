package shrink

import (
	"maps"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestMapMatchesABuiltInOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var m Map[string, int]
	want, stepsDraining := map[string]int{}, 0
	for step := range 200_000 {
		key := strconv.Itoa(random.IntN(6000))
		if setsIn20 := []int{18, 1}[step/20_000%2]; random.IntN(20) < setsIn20 {
			m.Set(key, step)
			want[key] = step
		} else {
			before := len(m.current)
			m.Delete(key)
			delete(want, key)
			if moved := len(m.current) - before; moved > batchSize {
				t.Fatalf("step %d: one delete moved %d entries", step, moved)
			}
		}
		key = strconv.Itoa(random.IntN(6000))
		wantValue, wantOK := want[key]
		value, ok := m.Get(key)
		byBytes, _ := GetBytes(&m, []byte(key))
		if value != wantValue || byBytes != wantValue || ok != wantOK || m.Len() != len(want) {
			t.Fatalf("step %d: %s is %d and %d, want %d; %d entries, want %d", step, key, value, byBytes, wantValue, m.Len(), len(want))
		}
		if m.draining != nil {
			stepsDraining++
			if stepsDraining%100 == 0 && !maps.Equal(maps.Collect(m.All()), want) {
				t.Fatalf("step %d: All differs", step)
			}
		}
	}
	if stepsDraining == 0 || m.draining != nil || int(m.peak) > 4*m.Len() {
		t.Errorf("%d entries are in a map made for %d, after %d steps of draining", m.Len(), m.peak, stepsDraining)
	}
}
