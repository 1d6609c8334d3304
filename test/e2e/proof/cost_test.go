package proof

import "testing"

func TestCorruptionsOfACost(t *testing.T) {
	t.Parallel()
	usage := func(parts string) func(*forger) {
		return func(f *forger) {
			f.edit(f.find("model.completed"), "data.usage", `{"input":300,"output":20,`+parts+`}`)
		}
	}
	testCorruptions(t, historyExport(t), []corruption{
		{"more cached than sent", "budget", "larger than the whole", usage(`"cache_read":200,"cache_write":101`)},
		{"more kept for an hour than written", "budget", "larger than the whole", usage(`"cache_write_1h":1`)},
		{"more reasoning than output", "budget", "larger than the whole", usage(`"reasoning":21`)},
		{"a discount that the model does not have", "budget", "prices give 0.0012", func(f *forger) {
			usage(`"cache_read":300`)(f)
			f.edit(f.find("model.completed"), "data.usd", "0.00039")
		}},
		{"a cache price that was not asked for", "request", "not what was asked for", func(f *forger) {
			f.edit(f.find("model.added"), "data.cache_read_price", "0")
		}},
		{"a header that was not asked for", "request", "not what was asked for", func(f *forger) {
			f.edit(f.find("model.added"), "data.headers", `[{"name":"X-Team","env":"TEAM"}]`)
		}},
	})
}
