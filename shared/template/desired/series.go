package desired

import (
	"fmt"

	"github.com/nodedrover/drover/shared/family"
	"github.com/nodedrover/drover/shared/image/ami"
)

// A swap is the change of image that turns an owner's template into drover's copy.
// Each series is zero when the image's name does not tell it.
type swap struct {
	owners, next ami.Series
	// live is what the group launches now, which may be an earlier copy's.
	live ami.Series
	// userData is the family that the owner's user data was written for, if it shows one.
	userData family.Name
}

const howToMigrate = "To migrate, have the group's owner put such an image, with user data for it, in a new version of their launch template, " +
	"and point the group at that. To stay, select images like the owner's"

// check refuses a swap that the copy would not survive, or that would take a
// property away in silence. The user data is the owner's, so drover cannot adapt it.
func (s swap) check(image string) error {
	if !s.next.Known() {
		return nil
	}
	// A group that has made the move already shows that its user data works there.
	moved := s.live.System == s.next.System && s.live.System != s.owners.System
	if !moved && s.owners.Known() && s.owners.System != s.next.System {
		return fmt.Errorf("its image and user data are for %s, and the selected image %s is %s. %s", s.owners.System, image, s.next.System, howToMigrate)
	}
	if !moved && !s.owners.Known() && !s.next.Boots(s.userData) {
		return fmt.Errorf("its user data is in the form for %s, and the selected image %s is %s. %s", s.userData, image, s.next.System, howToMigrate)
	}
	had := s.owners
	if !had.Known() && s.live.System == s.next.System {
		had = s.live
	}
	if property := s.next.Lacks(had); property != "" {
		return fmt.Errorf("its image is %s, and the selected image %s lacks %s. %s", had, image, property, howToMigrate)
	}
	return nil
}
