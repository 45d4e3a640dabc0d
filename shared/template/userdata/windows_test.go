package userdata_test

import (
	"testing"

	"github.com/nodedrover/drover/shared/family"
)

func TestWindowsRunsTheUsersLinesAndThenTheBootstrapInOneBlock(t *testing.T) {
	const want = "<powershell>\nWrite-Host 1\n\n" + `& "$env:ProgramFiles\Amazon\EKS\Start-EKSBootstrap.ps1" -EKSClusterName 'prod'` +
		` -APIServerEndpoint 'https://prod.example' -Base64ClusterCA 'Y2EK' -KubeletExtraArgs '--node-labels="` + ownLabels + `" --max-pods=58'` +
		" -DNSClusterIP '10.100.0.10' -ServiceCIDR '10.100.0.0/16'\n</powershell>\n"
	for _, own := range []string{"Write-Host 1", "Write-Host 1\r\n", "<powershell>\nWrite-Host 1\n</powershell>\n", "\uFEFF <PowerShell>Write-Host 1</PowerShell>"} {
		equal(t, render(t, input(family.Windows2025, own)).Text, want)
	}
	equal(t, render(t, input(family.Windows2022, "<powershell>Write-Host 1</powershell>\n<persist>true</persist>")).Text, want+"<persist>true</persist>")
}

func TestWindowsRefusesWhatCannotShareItsBlock(t *testing.T) {
	refuses(t, input(family.Windows2022, "<script>echo hunter2</script>"), "must be PowerShell")
	refuses(t, input(family.Windows2022, "<powershell>a</powershell><powershell>hunter2</powershell>"), "one pair")
	in := input(family.Windows2022, "")
	in.Class.InstanceStorePolicy = "RAID0"
	refuses(t, in, "RAID0")
}
