package main

import (
	"regexp"
	"slices"

	"github.com/spf13/pflag"

	"github.com/paddock-zk/paddock/hosts/internal/config"
)

// jvmFlag is the hidden flag that takes the place of each of the JVM's own.
const jvmFlag = "jvm-flag"

var (
	jvmOption = regexp.MustCompile(`^(-X.+|-(server|client|d64|noverify|showversion|esa|dsa)|-(ea|da|(en|dis)able(system)?assertions|verbose)(:.*)?|` +
		`-(javaagent|agentlib|agentpath):.+|--(add-(opens|exports|modules|reads)|enable-native-access|illegal-access|class-path)=.*)$`)
	jvmOptionBeforeValue = regexp.MustCompile(`^(-cp|-classpath|--class-path|--add-(opens|exports|modules|reads)|--enable-native-access)$`)
)

// registerConfigFlags adds the flags that serve and check share.
func registerConfigFlags(set *pflag.FlagSet, options *config.Options) {
	set.StringVar(&options.Listen, "listen", "", "serve clients on `host:port`; port 0 picks a free one")
	set.StringVar(&options.DataDir, "data-dir", "", "keep the files under `directory`")
	set.StringSliceVar(&options.Observe, "observe", nil, "observe the ZooKeeper ensemble whose quorum ports are `host:port,...`")
	set.StringArrayVarP(&options.Properties, "define", "D", nil, "set `key=value`, as a JVM property does for ZooKeeper")
	set.StringArray(jvmFlag, nil, "")
	set.Lookup(jvmFlag).Hidden = true
}

// hideJVMFlags lets $JVMFLAGS be passed to serve and check as it is.
func hideJVMFlags(args []string) []string {
	args = slices.Clone(args)
	if len(args) == 0 || args[0] != "serve" && args[0] != "check" {
		return args
	}
	for i, arg := range args {
		switch {
		case arg == "--":
			return args
		case jvmOption.MatchString(arg):
			args[i] = "--" + jvmFlag + "=" + arg
		case jvmOptionBeforeValue.MatchString(arg):
			args[i] = "--" + jvmFlag
		}
	}
	return args
}
