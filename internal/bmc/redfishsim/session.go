package redfishsim

import (
	"crypto/rand"
	"maps"
	"net/http"
	"slices"
	"strconv"
)

const sessionsPath = root + "/SessionService/Sessions"

func public(r *http.Request) bool {
	if r.Method == http.MethodPost {
		return r.URL.Path == sessionsPath
	}
	return r.URL.Path == "/redfish" || r.URL.Path == root
}

func (b *bmc) authenticated(r *http.Request) bool {
	if token := r.Header.Get("X-Auth-Token"); token != "" {
		return slices.Contains(slices.Collect(maps.Values(b.sessions)), token)
	}
	username, password, ok := r.BasicAuth()
	return ok && b.admits(username, password)
}

func (b *bmc) admits(username, password string) bool {
	return username == b.options.Username && password == b.options.Password
}

func refuseLogin(w http.ResponseWriter) {
	refuse(w, http.StatusUnauthorized, "Base.1.8.NoValidSession", "There is no valid session established with the implementation.")
}

func (b *bmc) routeSessions() {
	b.constant(root+"/SessionService", struct {
		resource
		Sessions link
	}{describe(root+"/SessionService", "SessionService", "v1_1_6"), link{sessionsPath}})
	b.mux.HandleFunc("GET "+sessionsPath, func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, collect(sessionsPath, "Session", slices.Sorted(maps.Keys(b.sessions))...))
	})
	b.mux.HandleFunc("POST "+sessionsPath, b.login)
	b.mux.HandleFunc(sessionsPath+"/{id}", func(w http.ResponseWriter, r *http.Request) {
		switch id := r.PathValue("id"); {
		case b.sessions[id] == "":
			refuse(w, http.StatusNotFound, "Base.1.8.ResourceNotFound", "The session %s was not found.", id)
		case r.Method == http.MethodDelete:
			delete(b.sessions, id)
			w.WriteHeader(http.StatusNoContent)
		default:
			reply(w, http.StatusOK, describe(r.URL.Path, "Session", "v1_1_0"))
		}
	})
}

func (b *bmc) login(w http.ResponseWriter, r *http.Request) {
	var login struct{ UserName, Password string }
	if !decode(w, r, &login) {
		return
	}
	if !b.admits(login.UserName, login.Password) {
		refuseLogin(w)
		return
	}
	b.logins++
	id := strconv.Itoa(b.logins)
	b.sessions[id] = rand.Text()
	w.Header().Set("X-Auth-Token", b.sessions[id])
	w.Header().Set("Location", sessionsPath+"/"+id)
	reply(w, http.StatusCreated, describe(sessionsPath+"/"+id, "Session", "v1_1_0"))
}
