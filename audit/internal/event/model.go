package event

// ModelHeader names a header that a model's calls carry, and the variable that holds its value.
type ModelHeader struct {
	Name string `json:"name"`
	Env  string `json:"env"`
}

// Prices are a model's, in dollars for a million tokens.
type Prices struct {
	InputPrice          float64  `json:"input_price"`
	OutputPrice         float64  `json:"output_price"`
	CacheReadPrice      *float64 `json:"cache_read_price"`
	CacheWritePrice     *float64 `json:"cache_write_price"`
	CacheWriteHourPrice *float64 `json:"cache_write_1h_price"`
}

// Usage counts the tokens of an attempt. Input and Output include the others.
type Usage struct {
	Input          uint64 `json:"input"`
	Output         uint64 `json:"output"`
	CacheRead      uint64 `json:"cache_read"`
	CacheWrite     uint64 `json:"cache_write"`
	CacheWriteHour uint64 `json:"cache_write_1h"`
	Reasoning      uint64 `json:"reasoning"`
}
