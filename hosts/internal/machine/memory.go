package machine

import (
	"io/fs"
	"math"
	"os"
	"path"
	"runtime/debug"
	"strconv"
	"strings"
)

// MemoryLimit returns the least of GOMEMLIMIT and, on Linux, the limits of the process's
// cgroups and the machine's memory. It returns 0 if it knows of none.
func MemoryLimit() int64 {
	limit := min(debug.SetMemoryLimit(-1), linuxMemoryLimit(os.DirFS("/")))
	if limit == math.MaxInt64 {
		return 0
	}
	return limit
}

// linuxMemoryLimit takes a file that is missing, or that says "max", for no limit.
func linuxMemoryLimit(root fs.FS) int64 {
	read := func(name string) string {
		text, _ := fs.ReadFile(root, name)
		return string(text)
	}
	limit := int64(math.MaxInt64)
	lower := func(number string, unit int64) {
		if n, err := strconv.ParseInt(strings.TrimSpace(number), 10, 64); err == nil && n > 0 {
			limit = min(limit, n*unit)
		}
	}
	_, total, _ := strings.Cut(read("proc/meminfo"), "MemTotal:")
	total, _, _ = strings.Cut(total, "kB")
	lower(total, 1<<10)

	for line := range strings.Lines(read("proc/self/cgroup")) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(rest, ":")
		mount, file := "sys/fs/cgroup", "memory.max"
		if strings.Contains(controllers, "memory") { // version 1
			mount, file = "sys/fs/cgroup/memory", "memory.limit_in_bytes"
		} else if controllers != "" {
			continue
		}
		// Every ancestor's limit holds too. A container may see its own group as the root.
		for group = path.Join("/", group); ; group = path.Dir(group) {
			lower(read(path.Join(mount, group, file)), 1)
			if group == "/" {
				break
			}
		}
	}
	return limit
}
