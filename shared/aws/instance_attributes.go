package aws

import (
	"context"
	"crypto/sha256"
	"fmt"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/text"
)

// addProtection reads EC2's own protections, and the tags of the instance and of the interfaces that would go with it.
func (d *duplicates) addProtection(ctx context.Context, c *duplicateCandidate, i *instance) error {
	if c.Proof.Change.Action == stopAction {
		out, err := d.attribute(ctx, i.id, types.InstanceAttributeNameDisableApiStop)
		if err == nil {
			err = d.protectIfSet(&c.Proof, i, out.DisableApiStop, "stop")
		}
		if err != nil {
			return err
		}
	}
	out, err := d.attribute(ctx, i.id, types.InstanceAttributeNameDisableApiTermination)
	if err == nil {
		err = d.protectIfSet(&c.Proof, i, out.DisableApiTermination, "termination")
	}
	if err != nil {
		return err
	}
	ofInterfaces, err := interfacesBy(ctx, d.place, indexed("attachment.instance-id", i.id), func(n types.NetworkInterface) []engine.Tags {
		return []engine.Tags{{Of: "its interface " + sdk.ToString(n.NetworkInterfaceId), Values: tagsOf(n.TagSet)}}
	})
	c.Tags = append([]engine.Tags{{Of: "the instance", Values: i.tags}}, ofInterfaces...)
	return err
}

func (d *duplicates) protectIfSet(proof *engine.Proof, i *instance, disabled *types.AttributeBooleanValue, what string) error {
	if disabled == nil {
		return fmt.Errorf("ec2:DescribeInstanceAttribute did not say whether it has %s protection", what)
	}
	if sdk.ToBool(disabled.Value) {
		proof.Protected = "it has " + what + " protection"
		proof.Unprotect = "The janitor never lifts that. If it should go, run " +
			text.Command("aws", "ec2", "modify-instance-attribute", "--region", d.region, "--instance-id", i.id, "--no-disable-api-"+what) +
			"."
	}
	return nil
}

// userDataOf keeps only a digest: user data often holds secrets.
func (d *duplicates) userDataOf(ctx context.Context, id string) (string, error) {
	return d.userData.Get(id, func() (string, error) {
		out, err := d.attribute(ctx, id, types.InstanceAttributeNameUserData)
		if err != nil || out.UserData == nil || sdk.ToString(out.UserData.Value) == "" {
			return "", err
		}
		return fmt.Sprintf("%x", sha256.Sum256([]byte(*out.UserData.Value))), nil
	})
}

func (p *place) attribute(ctx context.Context, id string, name types.InstanceAttributeName) (*ec2.DescribeInstanceAttributeOutput, error) {
	out, err := p.ec2().DescribeInstanceAttribute(ctx, &ec2.DescribeInstanceAttributeInput{InstanceId: &id, Attribute: name})
	return out, Explain(err)
}

// cannotStop names the kind of instance that it is, if that kind cannot be stopped without loss. A stop erases any instance store.
func (d *duplicates) cannotStop(ctx context.Context, i *instance) (string, error) {
	switch {
	case i.spotRequest != "":
		return "a one-time Spot instance", nil
	case i.instanceStore:
		return "an instance with an instance-store root", nil
	}
	hasStore, err := d.hasStore.Get(i.shape.Type, func() (bool, error) {
		out, err := d.ec2().DescribeInstanceTypes(ctx, &ec2.DescribeInstanceTypesInput{
			InstanceTypes: []types.InstanceType{types.InstanceType(i.shape.Type)},
		})
		if err != nil {
			return false, Explain(err)
		}
		if len(out.InstanceTypes) != 1 || out.InstanceTypes[0].InstanceStorageSupported == nil {
			return false, fmt.Errorf("ec2:DescribeInstanceTypes did not say whether %s has an instance store", i.shape.Type)
		}
		return *out.InstanceTypes[0].InstanceStorageSupported, nil
	})
	if !hasStore {
		return "", err
	}
	return "an instance of the type " + i.shape.Type + ", which has an instance store,", nil
}
