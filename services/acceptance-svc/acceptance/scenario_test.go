package acceptance_test

import (
	"testing"

	"github.com/tenon-runtime/tenon/test/scenario"
)

func TestScenarios(t *testing.T) { scenario.Run(t, "testdata") }
