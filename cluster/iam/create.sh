#!/bin/sh
# Makes the roles and instance profiles that cluster/aws.yaml names. Put your bucket and prefixes in node.json first.
# Run it again after an edit.
set -eu
cd "$(dirname "$0")"

for name in toqb-head toqb-worker; do
    aws iam get-role --role-name $name > /dev/null 2>&1 ||
        aws iam create-role --role-name $name --assume-role-policy-document file://trust.json > /dev/null
    if ! aws iam get-instance-profile --instance-profile-name $name > /dev/null 2>&1; then
        aws iam create-instance-profile --instance-profile-name $name > /dev/null
        aws iam add-role-to-instance-profile --instance-profile-name $name --role-name $name
    fi
    aws iam put-role-policy --role-name $name --policy-name node --policy-document file://node.json
done
aws iam put-role-policy --role-name toqb-head --policy-name head --policy-document file://head.json

# EC2 launches no spot instance in an account without this role, and the head has no right to make it.
aws iam get-role --role-name AWSServiceRoleForEC2Spot > /dev/null 2>&1 ||
    aws iam create-service-linked-role --aws-service-name spot.amazonaws.com > /dev/null
