package config

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/monitor"
)

// engineKeys returns a key for each field of core.Settings, whose tags say how to read it.
func engineKeys(s *core.Settings) table {
	keys := table{{"clientPortAddress", honoured, guarded, nil}}
	for _, setting := range s.All() {
		keys = append(keys, settingKey(setting))
	}
	return keys
}

// settingKey reads the words of a cfg tag: traits, and a syntax other than the usual one for the field's type.
func settingKey(s core.Setting) key {
	k := key{name: s.Key, support: honoured}
	syntax := ""
	traitsByName := map[string]traits{"guarded": guarded, "loosens": loosens, "jvmOnly": jvmOnly}
	for word := range strings.SplitSeq(s.Tag.Get("cfg"), ",") {
		if trait, isTrait := traitsByName[word]; isTrait {
			k.traits |= trait
		} else {
			syntax = word
		}
	}
	k.set = settingSetter(s, syntax)
	if s.Key == "preAllocSize" || s.Key == "commitLogCount" { // the only decimal numbers that ZooKeeper passes over
		k.set = orDefault(k.set)
	}
	return k
}

func settingSetter(s core.Setting, syntax string) setter {
	field := s.Value.Addr().Interface()
	switch syntax {
	case "together": // the loader reads it along with other keys and flags
		return nil
	case "anyBase":
		return orDefault(number(s, anyBase))
	case "minTimeout":
		return sessionTimeout(field.(*int), 0)
	case "maxTimeout":
		return sessionTimeout(field.(*int), 1)
	case "strict":
		return strictBoolean(field.(*bool))
	case "yesOrNo":
		return yesOrNo(field.(*bool), s.Value.Bool())
	case "compression":
		return compression(field.(*string), s.Choices())
	case "hashName":
		return digestAlgorithm(field.(*string))
	case "digestID":
		return digestIdentity(field.(*string))
	case "":
		switch s.Value.Kind() {
		case reflect.Bool:
			return boolean(field.(*bool))
		case reflect.String:
			return oneOf(field.(*string), s.Choices())
		case reflect.Slice:
			return fourLetterWords(field.(*[]string))
		default:
			return number(s, decimal)
		}
	}
	panic("unknown word in the cfg tag of " + s.Key + ": " + syntax)
}

func number(s core.Setting, n notation) setter {
	return func(value string) (warning string, err error) {
		least, most := s.Bounds()
		raiseTo := s.Number("raise", 0)
		if raiseTo > 0 {
			least = math.MinInt64
		}
		parsed, err := parseInteger(value, n, least, most)
		if err != nil {
			return "", err
		}
		s.Value.SetInt(max(parsed, raiseTo))
		if raiseTo > 0 && parsed < raiseTo {
			warning = fmt.Sprintf("is below its minimum, so %d is used", raiseTo)
		}
		return warning, nil
	}
}

func oneOf(field *string, choices []string) setter {
	return func(value string) (string, error) {
		if !slices.Contains(choices, strings.ToLower(value)) {
			return "", fmt.Errorf("must be %s, with no quotes or comment", strings.Join(choices, " or "))
		}
		*field = strings.ToLower(value)
		return "", nil
	}
}

// allowIsro also applies to a standalone server, as in ZooKeeper.
func (l *loader) allowIsro() {
	if e, _ := l.effective("readonlymode.enabled"); strings.EqualFold(e.value, "true") {
		l.Engine.FourLetterWords = monitor.AllowIsro(l.Engine.FourLetterWords)
	}
}
