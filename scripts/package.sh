#!/usr/bin/env bash
# Builds the functions and the command line for deployment and release.
set -euo pipefail

usage() {
  cat <<'TEXT'
usage: scripts/package.sh [aws|azure|cli|templates|bootstrap]...     (default: all but bootstrap)

  aws        aws/bootstrap for Lambda on arm64, and aws.zip
  azure      azure/, a function app for Linux on amd64, and azure.zip
  cli        janitor_VERSION_OS_ARCH.tar.gz (.zip for Windows) for each platform
  templates  templates.zip: the templates, the Terraform module and the scripts, set to deploy those two zips
  bootstrap  only the program of aws, at the top of the output folder, for sam build

SHA256SUMS lists every archive in the output folder.

  DIST          the output folder (default: dist in the checkout)
  VERSION       the version to stamp in (default: git describe, else dev)
  PLATFORMS     the platforms of cli, such as "linux/amd64 darwin/arm64"
  ACTIVITY_LOG  true marks the ActivityLog function of azure as on; LOCAL leaves it out otherwise
  LOCAL         true builds azure for this machine, for `func start`, with no zip
TEXT
}

fail() {
  echo "package.sh: $*" >&2
  exit 1
}

need() {
  for tool; do
    command -v "$tool" >/dev/null || fail "$tool is not installed"
  done
}

# build OS/ARCH PACKAGE OUTPUT [FLAG...]
build() {
  echo "building $2 for $1" >&2
  CGO_ENABLED=0 GOOS=${1%/*} GOARCH=${1#*/} \
    go build -C "$root" -trimpath -ldflags "-s -w -X main.version=$version" -o "$3" "${@:4}" "$2"
}

# archive NAME FOLDER FILE... moves the archive into place last, so that an interrupted run leaves no half of one.
archive() {
  case $1 in
  *.zip) (cd "$2" && zip -qrX "$scratch/$1" "${@:3}") ;;
  # Without the variable, macOS's tar adds a ._ file beside each member.
  *) COPYFILE_DISABLE=1 tar -czf "$scratch/$1" -C "$2" "${@:3}" ;;
  esac
  mv "$scratch/$1" "$dist/$1"
  echo "$dist/$1"
}

# build_lambda FOLDER
build_lambda() {
  build linux/arm64 ./functions/aws "$1/bootstrap" -tags lambda.norpc
}

package_bootstrap() {
  build_lambda "$dist"
}

package_aws() {
  need zip
  build_lambda "$dist/aws"
  archive aws.zip "$dist/aws" bootstrap
}

package_azure() {
  local app=$dist/azure members=(handler host.json) source name
  [[ $for_local == true ]] || need zip
  mkdir -p "$app"
  cp "$root/host.json" "$app/"
  for source in "$root"/functions/azure/*/function.json; do
    name=$(basename "$(dirname "$source")")
    mkdir -p "$app/$name"
    cp "$source" "$app/$name/"
    members+=("$name/function.json")
  done
  if [[ $activity_log == true ]]; then
    sed 's/"disabled": *true/"disabled": false/' "$root/functions/azure/ActivityLog/function.json" >"$app/ActivityLog/function.json"
  elif [[ $for_local == true ]]; then
    # The host ignores "disabled" in function.json, and would look for a hub. A deployment turns the function off by a setting.
    rm -r "$app/ActivityLog"
  fi
  # People add their own settings to this file, so one that exists is kept.
  [[ -e $app/local.settings.json ]] || local_settings >"$app/local.settings.json"
  printf '%s\n' local.settings.json .janitor-state >"$app/.funcignore"

  if [[ $for_local == true ]]; then
    build "$(go env GOHOSTOS)/$(go env GOHOSTARCH)" ./functions/azure "$app/handler"
    echo "$app"
  else
    build linux/amd64 ./functions/azure "$app/handler"
    archive azure.zip "$app" "${members[@]}"
  fi
}

local_settings() {
  cat <<'JSON'
{
  "IsEncrypted": false,
  "Values": {
    "FUNCTIONS_WORKER_RUNTIME": "custom",
    "AzureWebJobsStorage": "UseDevelopmentStorage=true",
    "ACTIVITY_LOG_HUB": "activity-log",
    "ACTIVITY_LOG_CONSUMER_GROUP": "$Default",
    "JANITOR_CONFIG": "{azure: {subscriptions: [00000000-0000-0000-0000-000000000000]}}",
    "JANITOR_STATE": ".janitor-state"
  }
}
JSON
}

package_cli() {
  local platform name program suffix
  for platform in ${platforms//,/ }; do
    [[ $platform =~ ^[a-z0-9]+/[a-z0-9]+$ ]] || fail "PLATFORMS: $platform is not OS/ARCH, such as linux/amd64"
    name=janitor_${version}_${platform/\//_} program=janitor suffix=tar.gz
    if [[ $platform == windows/* ]]; then
      program=janitor.exe suffix=zip
      need zip
    else
      need tar gzip
    fi
    mkdir -p "$scratch/$name"
    cp "$root/README.md" "$scratch/$name/"
    build "$platform" ./cmd/janitor "$scratch/$name/$program"
    archive "$name.$suffix" "$scratch/$name" "$program" README.md
  done
}

# Unpacked beside aws.zip and azure.zip, these deploy either cloud with no Go.
package_templates() {
  local folder=$scratch/templates
  need zip
  mkdir -p "$folder/scripts" "$folder/infra"
  cp "$root"/scripts/{deploy-*,azure-common,drill*}.sh "$folder/scripts/"
  cp -R "$root"/infra/{*.yaml,*.bicep,*.json,modules,drill} "$folder/infra/"
  # A checkout in which Terraform was run also holds its state, which may hold secrets.
  (cd "$root" && find infra/terraform -name .terraform -prune -o \( -name '*.tf' -o -name '*.tftpl' -o -name catalogue.json -o -name pattern.json \) -print |
    while read -r file; do
      mkdir -p "$folder/${file%/*}"
      cp "$file" "$folder/$file"
    done)
  sed -e 's/^\( *CodeUri:\) \.$/\1 aws.zip/' -e '/^    Metadata:$/,/BuildMethod/d' "$root/template.yaml" >"$folder/template.yaml"
  archive templates.zip "$folder" template.yaml infra scripts
}

write_checksums() (
  cd "$dist"
  shopt -s nullglob
  set -- *.tar.gz *.zip
  [[ $# -eq 0 ]] || "${sha256[@]}" -- "$@" >SHA256SUMS
)

[[ $# -gt 0 ]] || set -- aws azure cli templates
for target; do
  case $target in
  aws | azure | cli | templates | bootstrap) ;;
  -h | --help) usage && exit ;;
  *) usage >&2 && fail "unknown target $target" ;;
  esac
done

need go
sha256=(sha256sum)
command -v sha256sum >/dev/null || sha256=(shasum -a 256)
need "${sha256[0]}"

root=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
version=${VERSION:-$(git -C "$root" describe --tags --always --dirty 2>/dev/null || echo dev)}
platforms=${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64}
activity_log=${ACTIVITY_LOG:-false}
for_local=${LOCAL:-false}
[[ $version =~ ^[A-Za-z0-9._+-]+$ ]] || fail "VERSION: $version may hold only letters, digits and . _ + -"
[[ $activity_log =~ ^(true|false)$ ]] || fail "ACTIVITY_LOG: $activity_log is neither true nor false"
[[ $for_local =~ ^(true|false)$ ]] || fail "LOCAL: $for_local is neither true nor false"

mkdir -p "${DIST:-$root/dist}"
dist=$(CDPATH='' cd "${DIST:-$root/dist}" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

for target; do
  "package_$target"
done
write_checksums
