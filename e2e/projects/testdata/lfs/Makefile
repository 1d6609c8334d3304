test:
	sh check.sh
