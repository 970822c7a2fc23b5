package survey

// These are for the external tests, as surveytest imports this package.
var (
	PortsNeeded = portsNeeded
	LocalPath   = localPath
)
