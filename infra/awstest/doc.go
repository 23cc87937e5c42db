// Package awstest holds the CloudFormation templates to the code. It has only tests.
package awstest
