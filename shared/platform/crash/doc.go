// Package crash lets tests stop a process, or fail one of its steps, at a named point. It is not public API.
//
// It acts only in a build with the tag crashpoints. There, TENON_CRASH_AT and TENON_FAIL_AT each hold a
// comma-separated list of points. NAME means every hit of that point, and NAME:N only the Nth, counted from 1.
package crash
