package redfishsim

import (
	"encoding/xml"
	"net/http"
)

const jobPath = root + "/TaskService/Tasks/JID_1"

// firstBoot is an iDRAC's ServerBoot attributes, which come before the standard override.
type firstBoot struct{ virtualCD, once bool }

// job is an import of attributes. Real ones take seconds; this one runs until it has been looked at
// twice, so a client that does not wait for it boots the wrong device.
type job struct {
	result firstBoot
	polls  int
}

func (b *bmc) importPath() string {
	return b.managerPath() + "/Actions/Oem/EID_674_Manager.ImportSystemConfiguration"
}

func (b *bmc) routeJobs() {
	if b.cdIsPhysical {
		b.mux.HandleFunc("POST "+b.importPath(), b.importAttributes)
		b.mux.HandleFunc("GET "+jobPath, b.getJob)
	}
}

func (b *bmc) importAttributes(w http.ResponseWriter, r *http.Request) {
	var request struct {
		ShareParameters struct{ Target string }
		ImportBuffer    string
	}
	if !decode(w, r, &request) {
		return
	}
	var profile struct {
		XMLName   xml.Name `xml:"SystemConfiguration"`
		Component struct {
			FQDD      string `xml:",attr"`
			Attribute []struct {
				Name  string `xml:",attr"`
				Value string `xml:",chardata"`
			}
		}
	}
	if err := xml.Unmarshal([]byte(request.ImportBuffer), &profile); err != nil || profile.Component.FQDD != b.managerID {
		refuseValue(w, "ImportBuffer", request.ImportBuffer)
		return
	}
	result := b.firstBoot
	for _, a := range profile.Component.Attribute {
		switch a.Name {
		case "ServerBoot.1#BootOnce":
			result.once = a.Value == "Enabled"
		case "ServerBoot.1#FirstBootDevice":
			result.virtualCD = a.Value == "VCD-DVD"
		default:
			refuseValue(w, "Attribute", a.Name)
			return
		}
	}
	b.job = &job{result: result}
	w.Header().Set("Location", jobPath)
	w.WriteHeader(http.StatusAccepted)
}

func (b *bmc) getJob(w http.ResponseWriter, _ *http.Request) {
	if b.job == nil {
		refuse(w, http.StatusNotFound, "Base.1.8.ResourceNotFound", "The task was not found.")
		return
	}
	type task struct {
		resource
		TaskState, TaskStatus string
	}
	self := describe(jobPath, "Task", "v1_4_3")
	b.job.polls++
	switch b.job.polls {
	case 1:
		reply(w, http.StatusAccepted, task{self, "Running", "OK"})
		return
	case 2:
		b.firstBoot = b.job.result
	}
	reply(w, http.StatusOK, task{self, "Completed", "OK"})
}
