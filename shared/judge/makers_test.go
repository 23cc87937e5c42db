package judge_test

import (
	"testing"

	"cloudjanitor/shared/judge"
)

func TestAnInterfaceHasAMakerOnlyWithAllOfItsMarks(t *testing.T) {
	type tags = map[string]string
	for _, row := range []struct {
		onAzure           bool
		label             string
		tags              tags
		machine, unlisted string
	}{
		{false, "aws-K8S-i-0abc", tags{"node.k8s.amazonaws.com/instance_id": "i-0abc"}, "i-0abc", ""},
		{false, "aws-K8S-i-0abc", nil, "", ""},
		{false, "AWS Lambda VPC ENI", tags{"node.k8s.amazonaws.com/instance_id": "i-0abc"}, "", ""},
		{false, "Cilium-CNI (i-0abc)", nil, "i-0abc", "cilium"},
		{false, "a copy of Cilium-CNI (i-0abc)", nil, "", ""},
		{true, "worker-1-nic", tags{"kubernetes.io_cluster.prod": "owned"}, "worker-1", ""},
		{true, "worker-1-nic", tags{"kubernetes.io_cluster.prod": "shared"}, "", ""},
		{true, "shoot-z1-nic", tags{"kubernetes.io-cluster-shoot": "1", "kubernetes.io-role-node": "1"}, "shoot-z1", "gardener"},
		{true, "shoot-z1-nic", tags{"kubernetes.io-cluster-shoot": "1"}, "", ""},
		{true, "aks-default-x7k2p", tags{"karpenter.azure.com_cluster": "prod"}, "aks-default-x7k2p", "karpenter"},
		{true, "aks-default-x7k2p", tags{"karpenter.azure.com_cluster": "prod", "karpenter.azure.com_aksmachine_nodeclaim": "x"}, "", ""},
	} {
		made := judge.KnownMakers().Of(row.onAzure, row.label, row.tags)
		if made.Machine != row.machine || made.Interface(nil).Unlisted != row.unlisted ||
			made.Interface(judge.OptionalMakers()).Unlisted != "" {
			t.Errorf("%s with %v gives %+v", row.label, row.tags, made)
		}
	}
}

func TestAnInterfaceOfNoKnownMakerIsOnlyReported(t *testing.T) {
	check(t, judge.Interface{Owner: owner(judge.Dead)}.Verdict(), "has outlived i-1")
}
