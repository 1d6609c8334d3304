package event

// Keys is the data of ledger.opened and ledger.restored.
type Keys struct {
	Base
	LedgerKey   string `json:"ledger_key"`
	OperatorKey string `json:"operator_key"`
}

func newData(kind string) Data {
	if kind == "ledger.opened" || kind == "ledger.restored" {
		return new(Keys)
	}
	return new(Base)
}
