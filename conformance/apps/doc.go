// Package apps runs other projects' programs and tests against Paddock. Run it with make apps, which fetches them.
package apps
