package config

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock-zk/paddock/core/acl"
)

// A setter checks a value and stores it. Its warning or error continues a
// sentence that starts with the key, and never quotes the value.
type setter func(value string) (warning string, err error)

// A notation is a base for strconv.ParseInt.
type notation int

const (
	decimal notation = 10 // Java's Integer.parseInt
	anyBase notation = 0  // Java's Integer.getInteger: 0x is hex and a leading 0 is octal
)

// javaInteger excludes the forms that only Go reads, such as 1_000 and 0b1.
var javaInteger = regexp.MustCompile(`^[+-]?([0-9]+|0[xX][0-9a-fA-F]+)$`)

var errNotNumber = errors.New("must be a whole number, with no unit, separator, quotes or comment")

// A tooLargeError is the bound that a number has passed.
type tooLargeError int64

func (most tooLargeError) Error() string { return fmt.Sprintf("must be at most %d", int64(most)) }

// orDefault is for a number that ZooKeeper passes over if it cannot read it. The setter must store nothing on error.
func orDefault(set setter) setter {
	return func(value string) (string, error) {
		warning, err := set(value)
		if errors.Is(err, errNotNumber) || errors.As(err, new(tooLargeError)) {
			return fmt.Sprintf("is ignored, and the default is used: it %v", err), nil
		}
		return warning, err
	}
}

func parseInteger(value string, n notation, least, most int64) (int64, error) {
	number, err := strconv.ParseInt(value, int(n), 64)
	switch {
	case !javaInteger.MatchString(value) || errors.Is(err, strconv.ErrSyntax):
		return 0, errNotNumber
	case number < least:
		return 0, fmt.Errorf("must be at least %d", least)
	case number > most || err != nil:
		return 0, tooLargeError(most)
	}
	return number, nil
}

func between[T int | int64](field *T, n notation, least, most int64) setter {
	return func(value string) (string, error) {
		number, err := parseInteger(value, n, least, most)
		if err == nil {
			*field = T(number)
		}
		return "", err
	}
}

// limit reads a number for which zero and all below it mean "none".
func limit[T int | int64](field *T, n notation, most int64) setter {
	return func(value string) (string, error) {
		number, err := parseInteger(value, n, math.MinInt32, most)
		if err == nil {
			*field = T(max(number, 0))
		}
		return "", err
	}
}

// sessionTimeout translates ZooKeeper's -1, for the default, to the engine's 0.
func sessionTimeout(field *int, least int64) setter {
	return func(value string) (string, error) {
		if value == "-1" {
			*field = 0
			return "", nil
		}
		number, err := parseInteger(value, decimal, least, maxInt)
		*field = max(int(number), 1)
		return "", err
	}
}

// off holds the ways in which people write that they do not want a feature.
var off = []string{"false", "no", "off", "none", "0"}

func emptyOrAmong(value string, words []string) bool {
	return value == "" || slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, value) })
}

// boolean is Java's Boolean.parseBoolean: all but "true" is false.
func boolean(field *bool) setter {
	return func(value string) (string, error) {
		*field = strings.EqualFold(value, "true")
		if !*field && (value == "" || !emptyOrAmong(value, off)) {
			return "is off, as in ZooKeeper: only the bare word true turns it on", nil
		}
		return "", nil
	}
}

func strictBoolean(field *bool) setter {
	return func(value string) (string, error) {
		*field = strings.EqualFold(value, "true")
		if !*field && !strings.EqualFold(value, "false") {
			return "", errors.New("must be true or false, with no quotes or comment")
		}
		return "", nil
	}
}

// yesOrNo reads a switch that only one exact word moves from its default.
func yesOrNo(field *bool, byDefault bool) setter {
	state, mover, agreeing := "off", "yes", off
	if byDefault {
		state, mover, agreeing = "on", "no", []string{"yes", "true", "on", "1"}
	}
	return func(value string) (string, error) {
		*field = byDefault != (value == mover)
		if value != mover && !emptyOrAmong(value, agreeing) {
			return fmt.Sprintf("stays %s, as in ZooKeeper: only the bare word %s changes it", state, mover), nil
		}
		return "", nil
	}
}

func compression(field *string, methods []string) setter {
	return func(value string) (string, error) {
		switch method := strings.ToLower(value); {
		case slices.Contains(methods, method):
			*field = method
		case !emptyOrAmong(value, off):
			return "is neither gz nor snappy, so snapshots are not compressed, as in ZooKeeper", nil
		}
		return "", nil
	}
}

func digestAlgorithm(field *string) setter {
	return func(value string) (string, error) {
		if _, err := acl.DigestHash(value); err != nil {
			return "", errors.New("must name a hash, such as SHA1 or SHA-256, with no quotes or comment")
		}
		*field = value
		return "", nil
	}
}

func digestIdentity(field *string) setter {
	return func(value string) (string, error) {
		_, encoded, _ := strings.Cut(value, ":")
		hash, err := base64.StdEncoding.DecodeString(encoded)
		const shortestHash = 16 // MD5's
		isHash := err == nil && len(hash) >= shortestHash
		if value != "" && !isHash {
			return "matches no one, as in ZooKeeper: it must be user:hash, where hash is the base64 of the digest of " +
				"user:password, with no quotes or comment", nil
		}
		*field = value
		return "", nil
	}
}

var knownWords = strings.Fields("* conf cons crst dirs dump envi gtmk hash isro mntr ruok srst srvr stat stmk wchc wchp wchs")

func fourLetterWords(field *[]string) setter {
	return func(value string) (warning string, err error) {
		*field = []string{} // not nil, which would allow the default words
		for i, word := range strings.Split(value, ",") {
			word = trim(word)
			if slices.Contains(knownWords, word) {
				*field = append(*field, word)
			} else if word != "" && warning == "" {
				warning = fmt.Sprintf("item %d is not a four-letter word, and allows nothing: "+
					"separate the words with commas, with no quotes or comment", i+1)
			}
		}
		return warning, nil
	}
}

func refuseUnless(feature string, harmless []string) setter {
	return func(value string) (string, error) {
		if emptyOrAmong(value, harmless) {
			return "", nil
		}
		return "", fmt.Errorf("asks for %s, which Paddock does not support: remove it to run without", feature)
	}
}

func warnUnlessOff(warning string) setter {
	return func(value string) (string, error) {
		if emptyOrAmong(value, off) {
			return "", nil
		}
		return warning, nil
	}
}
