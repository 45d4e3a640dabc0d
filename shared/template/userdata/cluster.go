package userdata

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Cluster is what a node must know to join.
type Cluster struct {
	Name     string
	Endpoint string
	// CA is the certificate authority in base64, as EKS returns it.
	CA string
	// ServiceCIDR is the range of service addresses, of the cluster's IP family.
	ServiceCIDR string
	// DNSAddress is optional: without it, it follows from ServiceCIDR.
	DNSAddress string
}

// DNS returns the address of the cluster's DNS service.
func (c Cluster) DNS() (netip.Addr, error) {
	if c.DNSAddress != "" {
		address, err := netip.ParseAddr(c.DNSAddress)
		if err != nil {
			return netip.Addr{}, fmt.Errorf("the cluster's DNS address: %w", err)
		}
		return address, nil
	}
	services, err := c.services()
	if err != nil {
		return netip.Addr{}, err
	}
	octets := services.Masked().Addr().AsSlice()
	octets[len(octets)-1] = 10
	address, _ := netip.AddrFromSlice(octets)
	return address, nil
}

func (c Cluster) services() (netip.Prefix, error) {
	if c.ServiceCIDR == "" {
		return netip.Prefix{}, errors.New("the cluster's service CIDR is unknown")
	}
	services, err := netip.ParsePrefix(c.ServiceCIDR)
	if err != nil {
		return netip.Prefix{}, fmt.Errorf("the cluster's service CIDR: %w", err)
	}
	return services, nil
}

func (c Cluster) check() error {
	for _, field := range [][2]string{{"name", c.Name}, {"endpoint", c.Endpoint}, {"certificate authority", c.CA}} {
		if field[1] == "" {
			return fmt.Errorf("the cluster's %s is unknown", field[0])
		}
		if !printable(field[1]) {
			return fmt.Errorf("the cluster's %s holds a character that is not printable", field[0])
		}
	}
	if _, err := base64.StdEncoding.DecodeString(c.CA); err != nil {
		return errors.New("the cluster's certificate authority is not base64")
	}
	return nil
}

func printable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) })
}
