// Package proof tests what outlives a deployment: its export, the audit of that, a restore, and the stored formats.
package proof
