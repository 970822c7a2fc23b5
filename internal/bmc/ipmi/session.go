package ipmi

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/bougou/go-ipmi/pkg/client"
	"github.com/bougou/go-ipmi/pkg/command/app"
	"github.com/bougou/go-ipmi/pkg/rmcpplus"
	"github.com/bougou/go-ipmi/pkg/types"

	"slipway.dev/slipway/internal/bmc/driver"
)

// session is an RMCP+ session. It takes the steps of the login itself, because go-ipmi's Connect
// flattens their errors into text, and starts a goroutine that would read the console's packets.
type session struct {
	*client.Client
	socket *socket
	id     uint32
	suite  uint8
}

var errPrivilege = errors.New("the user must be an operator or an administrator on the LAN channel")

func (c Config) check() error {
	switch {
	case len(c.Username) > rmcpplus.MaxUserNameLength:
		return errors.New("an IPMI user name has at most 16 bytes; check bmc.username")
	case len(c.Password) > 20:
		return errors.New("an IPMI password has at most 20 bytes; check bmc.password")
	case !slices.Contains([]uint8{0, 3, 17}, c.CipherSuite):
		return fmt.Errorf("cipher suite %d is not supported; set bmc.cipherSuite to 17 or 3", c.CipherSuite)
	}
	return nil
}

// login tries the suites, since BMCs that ignore the request for their list make it cost seconds.
func login(ctx context.Context, c Config) (*session, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	suites := []uint8{17, 3}
	if c.CipherSuite != 0 {
		suites = []uint8{c.CipherSuite}
	}
	var failures []string
	var last error
	for _, suite := range suites {
		s, greeted, err := open(ctx, c, suite, types.PrivilegeLevelAdministrator)
		if errors.Is(err, errPrivilege) {
			s, greeted, err = open(ctx, c, suite, types.PrivilegeLevelOperator)
		}
		switch {
		case err == nil:
			return s, nil
		case !greeted || ctx.Err() != nil:
			return nil, c.explain(err)
		case errors.Is(err, client.ErrRAKPAuthentication):
			return nil, fmt.Errorf("%w for %q: wrong password; check bmc.password", driver.ErrLogin, c.Username)
		case hasStatus(err, types.RmcpStatusCodeUnauthorizedName, types.RmcpStatusCodeInvalidIntegrityCheckValue):
			return nil, fmt.Errorf("%w for %q (%w); check bmc.username and bmc.password", driver.ErrLogin, c.Username, cause(err))
		}
		if !errors.Is(last, errPrivilege) { // That says more than the refusal of a later suite.
			last = err
		}
		failures = append(failures, fmt.Sprintf("cipher suite %d: %v", suite, cause(err)))
	}
	detail := strings.Join(failures, "; ")
	switch {
	case errors.Is(last, errPrivilege):
		return nil, fmt.Errorf("%w for %q (%s); %w", driver.ErrLogin, c.Username, detail, errPrivilege)
	case hasStatus(last, types.RmcpStatusCodeNoResToCreateSess, types.RmcpStatusCodeNoResToCreateSessAtRole):
		return nil, fmt.Errorf("%w (%s); idle sessions lapse after a minute", driver.ErrBusy, detail)
	case silence(last):
		return nil, c.explain(last)
	}
	return nil, fmt.Errorf("%w for %q (%s); check bmc.username, and bmc.cipherSuite against the suites that the BMC allows", driver.ErrLogin, c.Username, detail)
}

// open also reports whether the BMC answered at all.
func open(ctx context.Context, c Config, suite uint8, level types.PrivilegeLevel) (_ *session, greeted bool, err error) {
	ipmi, err := client.NewClient("", 0, c.Username, c.Password)
	if err != nil {
		return nil, false, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "udp", c.Address)
	if err != nil {
		return nil, false, err
	}
	s := &session{Client: ipmi, socket: &socket{Conn: conn}, suite: suite}
	s.WithUDPProxy(s.socket).WithTimeout(replyWait).WithRetry(attempts - 1).
		WithCipherSuiteID(types.CipherSuiteID(suite)).WithMaxPrivilegeLevel(level)
	if err = s.socket.greet(ctx); err == nil {
		greeted, err = true, s.handshake(ctx, level)
	}
	if hasStatus(err, types.RmcpStatusCodeInvalidRole, types.RmcpStatusCodeUnauthorizedRoleOfPriLevel) {
		err = errors.Join(errPrivilege, err)
	}
	if err != nil {
		_ = conn.Close()
		return nil, greeted, err
	}
	return s, true, nil
}

func (s *session) handshake(ctx context.Context, level types.PrivilegeLevel) error {
	opened, err := s.OpenSession(ctx)
	if err != nil {
		return err
	}
	s.id = opened.ManagedSystemSessionID
	if _, err := s.RAKPMessage1(ctx); err != nil {
		// An error in the next step frees the half-open session's slot (13.22).
		_ = s.send(ctx, &rmcpplus.RAKPMessage3{RmcpStatusCode: types.RmcpStatusCodeInvalidIntegrityCheckValue, ManagedSystemSessionID: s.id})
		return err
	}
	if _, err = s.RAKPMessage3(ctx); err == nil {
		_, err = s.SetSessionPrivilegeLevel(ctx, level)
	}
	if err != nil {
		s.abandon(ctx)
	}
	if _, refused := errors.AsType[*types.ResponseError](err); refused {
		return errors.Join(errPrivilege, err)
	}
	return err
}

// send does not wait for an answer.
func (s *session) send(ctx context.Context, request types.Request) error {
	packet, err := s.BuildRmcpRequest(ctx, request)
	if err == nil {
		_, err = s.socket.Conn.Write(packet.Pack())
	}
	return err
}

func (s *session) close(ctx context.Context) error {
	defer s.socket.Close()
	_, err := s.CloseSession(ctx, &app.CloseSessionRequest{SessionID: s.id})
	return err
}

// abandon logs out of a session that may be gone, in which case no answer would come.
func (s *session) abandon(ctx context.Context) {
	_ = s.send(ctx, &app.CloseSessionRequest{SessionID: s.id})
	_ = s.socket.Close()
}
