package ec2instances

import (
	"strconv"
	"time"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/infra/sandbox/internal/journal"
)

// Notice is how long EC2 gives before it takes an instance back.
const Notice = 2 * time.Minute

// WarnSpot sends the spot warning, and reclaims the instance when it runs out.
func (e *EC2) WarnSpot(i *Instance) {
	e.emit(i, "EC2 Spot Instance Interruption Warning", map[string]string{"instance-action": "terminate"})
	e.takeBack(i, Notice, "Server.SpotInstanceTermination")
	if i.Owner != nil {
		i.Owner.AtRisk(true)
	}
}

// WarnReservation is WarnSpot for an instance in an interruptible reservation.
func (e *EC2) WarnReservation(i *Instance) {
	e.emit(i, "EC2 Capacity Reservation Instance Interruption Warning", map[string]string{
		"instance-action": "terminate", "instance-termination-time": e.now().Add(Notice).Format(time.RFC3339),
		"availability-zone-id": *i.host.subnet.AvailabilityZoneId,
	})
	e.takeBack(i, Notice, "Server.CapacityReservationInterruption")
}

// Reclaim takes a spot instance back at once, as when its warning was lost.
func (e *EC2) Reclaim(i *Instance) { e.takeBack(i, 0, "Server.SpotInstanceTermination") }

// RecommendRebalance says that the instance is at risk. Nothing need follow.
func (e *EC2) RecommendRebalance(i *Instance) {
	e.emit(i, "EC2 Instance Rebalance Recommendation", nil)
	if i.Owner != nil {
		i.Owner.AtRisk(false)
	}
}

func (e *EC2) takeBack(i *Instance, after time.Duration, code string) {
	e.Condemn(i, journal.EC2, code)
	e.Account.Sim.After(after, func() {
		if !i.Ended() {
			i.Reason = reason(code, "EC2 took the instance back")
			e.ShutDown(i, journal.EC2, code)
		}
	})
}

// Maintenance is a scheduled change that AWS Health announces.
type Maintenance struct {
	Instances []*Instance
	// In is how far ahead it is. The instances are retired then.
	In time.Duration
	// ARNs lists the instances by ARN rather than by id.
	ARNs bool
	// Closed and Backup copies announce nothing new, and nothing follows them.
	Closed, Backup bool
}

// Announce sends a Health event, a page for each hundred instances.
func (e *EC2) Announce(m Maintenance) {
	type entity struct {
		Value  string `json:"entityValue"`
		Status string `json:"status"`
	}
	const perPage, code = 100, "AWS_EC2_INSTANCE_RETIREMENT_SCHEDULED"
	status, entityStatus, backup := "upcoming", "PENDING", "false"
	if m.Closed {
		status, entityStatus = "closed", "RESOLVED"
	}
	if m.Backup {
		backup = "true"
	}
	arn := "arn:" + wire.Partition + ":health:" + wire.Region + "::event/EC2/" + code + "/" + e.rand.UUID()
	for first := 0; first < len(m.Instances); first += perPage {
		var entities []entity
		for _, i := range m.Instances[first:min(first+perPage, len(m.Instances))] {
			if entities = append(entities, entity{i.ID, entityStatus}); m.ARNs {
				entities[len(entities)-1].Value = i.ARN()
			}
			if !m.Closed && !m.Backup {
				e.retire(i, m.In)
			}
		}
		e.Account.Emit("aws.health", "AWS Health Event", nil, map[string]any{
			"eventArn": arn, "service": "EC2", "eventTypeCode": code, "eventTypeCategory": "scheduledChange",
			"statusCode": status, "eventRegion": wire.Region, "backupEvent": backup,
			"startTime": e.now().Add(m.In).Format("Mon, 2 Jan 2006 15:04:05 GMT"),
			"page":      strconv.Itoa(first/perPage + 1), "totalPages": strconv.Itoa((len(m.Instances) + perPage - 1) / perPage),
			"affectedEntities": entities,
		})
	}
}

// retire leaves the instance undoomed until its last day, so that what is done
// to it before then is judged as voluntary work.
func (e *EC2) retire(i *Instance, in time.Duration) {
	e.Account.Sim.After(in-24*time.Hour, func() {
		if !i.Ended() {
			e.takeBack(i, min(in, 24*time.Hour), "Server.ScheduledStop")
		}
	})
}
