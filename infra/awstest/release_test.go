//go:build integration

package awstest

import (
	"archive/zip"
	"os"
	"path/filepath"
	"testing"

	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/rig"
)

func TestTheAWSCLIAlonePackagesAReleasesTemplate(t *testing.T) {
	dist := t.TempDir()
	standInPackage(t, dist)
	run(t, 0, []string{"DIST=" + dist}, "bash", "../../scripts/package.sh", "templates")
	expect.Mentions(t, string(read(t, filepath.Join(dist, "SHA256SUMS"))), "aws.zip", "templates.zip")
	archive, err := zip.OpenReader(filepath.Join(dist, "templates.zip"))
	must(t, err)
	defer archive.Close()
	must(t, os.CopyFS(dist, archive))
	for _, file := range []string{
		"infra/member-role.yaml", "infra/modules/roles.json", "infra/terraform/modules/grants/catalogue.json", "infra/drill/aws.yaml",
		"infra/terraform/dashboard.json.tftpl", "infra/terraform/modules/forwarding/pattern.json", "scripts/drill-azure.sh",
	} {
		expect.Equal(t, file, read(t, filepath.Join(dist, file)), read(t, "../../"+file))
	}

	env, packaged := rig.AWSEnv(rig.Moto(t)), filepath.Join(dist, "packaged.yaml")
	run(t, 0, env, "aws", "s3", "mb", "s3://artifacts")
	run(t, 0, env, "aws", "cloudformation", "package", "--template-file", filepath.Join(dist, "template.yaml"),
		"--s3-bucket", "artifacts", "--output-template-file", packaged)
	expect.Mentions(t, string(read(t, packaged)), "CodeUri: s3://artifacts/")
	if out, err := lint(t, packaged); err != nil || out != "" {
		t.Errorf("cfn-lint: %v\n%s", err, out)
	}
	// CloudFormation takes no larger template in a request, and the documented command sends it there.
	if size := len(read(t, packaged)); size > 51200 {
		t.Errorf("the packaged template has %d bytes", size)
	}
}
